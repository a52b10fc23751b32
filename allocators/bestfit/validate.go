package bestfit

import (
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/allocators"
)

// Validate checks the invariants, in time linear in the blocks and holes. Its error wraps
// [allocators.ErrCorrupt], and means a bug here, or calls that overlapped without [Locked].
func (a *Allocator) Validate() (err error) {
	if a.locked != nil {
		a.locked.do(func(inner *Allocator) { err = inner.Validate() })
		return err
	}
	for _, check := range []func() error{a.checkRing, a.checkSpares, a.checkBins} {
		if err := check(); err != nil {
			return fmt.Errorf("bestfit: %w: %w", allocators.ErrCorrupt, err)
		}
	}
	return nil
}

func within[T block | hole](nodes []T, at int) bool { return uint(at) < uint(len(nodes)) }

// checkRing ends even if the links form a loop, since a block can point back at only one neighbour.
func (a *Allocator) checkRing() error {
	var blocks, holes int
	var free, end uint64 // end is the least that the walk can have reached, counting from base
	for at := head; ; blocks++ {
		from, next := at, a.blocks[at].next
		if next < 0 {
			if !within(a.holes, -next) || a.holes[-next].prev != at {
				return fmt.Errorf("block %d and the hole after it are not linked", at)
			}
			h := &a.holes[-next]
			start := h.offset - a.base
			if start < end || start >= a.capacity || h.size-1 >= a.capacity-start || (start|h.size)%a.granule != 0 {
				return fmt.Errorf("the hole of %d bytes at %d does not fit between its neighbours", h.size, h.offset)
			}
			from, next, end = next, h.next, start+h.size
			holes, free = holes+1, free+h.size
		}
		if !within(a.blocks, next) || a.blocks[next].prev != from || a.blocks[next].stamp == 0 {
			return fmt.Errorf("block %d and the block after it are not linked", at)
		}
		if at, end = next, end+a.granule; at == head {
			break
		}
	}
	if blocks != a.live() || holes != a.count || free != a.capacity-a.used {
		return fmt.Errorf("there are %d blocks, and %d holes of %d bytes, but the counts say %d, %d and %d",
			blocks, holes, free, a.live(), a.count, a.capacity-a.used)
	}
	return nil
}

func (a *Allocator) checkSpares() error {
	if !listed(a.blocks, a.spare, a.live(), func(b *block) int { return b.next }) {
		return errors.New("the spare blocks are not those that are out of use")
	}
	if !listed(a.holes, a.spareHole, a.count, func(h *hole) int { return h.next }) {
		return errors.New("the spare holes are not those that are out of use")
	}
	return nil
}

// listed reports whether the list from at is as long as the nodes that are not in use, node 0 aside.
func listed[T block | hole](nodes []T, at, inUse int, next func(*T) int) bool {
	for range len(nodes) - 1 - inUse {
		if at == 0 || !within(nodes, at) {
			return false
		}
		at = next(&nodes[at])
	}
	return at == 0
}

func (a *Allocator) checkBins() error {
	var filled bitmap
	walk := treeWalk{Allocator: a, last: &hole{}}
	for class, root := range a.roots {
		if root == none {
			continue
		}
		filled.add(uint(class))
		if err := walk.check(root, none, uint(class)); err != nil {
			return err
		}
	}
	if filled != a.filled {
		return errors.New("the bitmap does not match the classes")
	}
	if a.loose != none {
		if !a.inRing(a.loose) {
			return errors.New("the loose hole is not in the ring")
		}
		walk.seen++
	}
	if walk.seen != a.count {
		return fmt.Errorf("the classes hold %d holes of %d", walk.seen, a.count)
	}
	return nil
}

func (a *Allocator) inRing(at int) bool {
	return within(a.holes, at) && within(a.blocks, a.holes[at].prev) && a.blocks[a.holes[at].prev].next == -at
}

// A treeWalk visits the holes of every class in order.
type treeWalk struct {
	*Allocator
	last *hole
	seen int
}

func (w *treeWalk) check(at, parent int, class uint) error {
	if at == none {
		return nil
	}
	if !w.inRing(at) || at == w.loose {
		return fmt.Errorf("class %d holds a hole that is loose, or not in the ring", class)
	}
	h := &w.holes[at]
	switch {
	case h.parent != parent || parent != none && h.priority > w.holes[parent].priority:
		return fmt.Errorf("the hole at %d is under the wrong parent", h.offset)
	case classOf(h.size) != class || uint(h.class) != class:
		return fmt.Errorf("the hole at %d is not of class %d", h.offset, class)
	}
	if err := w.check(h.child[low], at, class); err != nil {
		return err
	}
	if !w.last.before(h) {
		return fmt.Errorf("the hole at %d is out of order in its class", h.offset)
	}
	w.last = h
	w.seen++
	return w.check(h.child[high], at, class)
}
