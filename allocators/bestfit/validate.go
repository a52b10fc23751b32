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
	if a.unmade() {
		return nil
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
	if blocks != a.slots.taken || holes != a.nodes.taken || free != a.capacity-a.used {
		return fmt.Errorf("there are %d blocks, and %d holes of %d bytes, but the counts say %d, %d and %d",
			blocks, holes, free, a.slots.taken, a.nodes.taken, a.capacity-a.used)
	}
	return nil
}

func (a *Allocator) checkSpares() error {
	if !a.slots.spares(len(a.blocks), func(at int) bool { return a.blocks[at].stamp == 0 }) {
		return errors.New("the spare blocks are not those that are out of use")
	}
	if !a.nodes.spares(len(a.holes), func(at int) bool { return !a.inRing(at) }) {
		return errors.New("the spare holes are not those that are out of use")
	}
	return nil
}

// spares reports whether the stock has an index for every record but the first, and the spare ones
// are distinct and unused.
func (s *stock) spares(records int, unused func(at int) bool) bool {
	if len(s.indexes) != records-1 {
		return false
	}
	seen := make([]bool, records)
	for _, at := range s.indexes[s.taken:] {
		if at < 1 || at >= records || seen[at] || !unused(at) {
			return false
		}
		seen[at] = true
	}
	return true
}

func (a *Allocator) checkBins() error {
	var filled bitmap
	walk := treeWalk{Allocator: a, last: &hole{}}
	for class, first := range a.firsts {
		if first == none {
			continue
		}
		filled.add(uint(class))
		if err := walk.checkClass(first, uint(class)); err != nil {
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
	if walk.seen != a.nodes.taken {
		return fmt.Errorf("the classes hold %d holes of %d", walk.seen, a.nodes.taken)
	}
	return nil
}

func (a *Allocator) inRing(at int) bool {
	if !within(a.holes, at) || !within(a.blocks, a.holes[at].prev) {
		return false
	}
	before := a.blocks[a.holes[at].prev]
	return before.stamp != 0 && before.next == -at
}

// A treeWalk visits the holes of every class in order.
type treeWalk struct {
	*Allocator
	last *hole
	seen int
}

// checkClass climbs from the first hole to the root, and checks the tree from there. The climb ends
// even if the links form a loop, since the first hole has no lower child to be reached by.
func (w *treeWalk) checkClass(first int, class uint) error {
	root := none
	for at := first; at != none; at = w.holes[at].parent {
		if !within(w.holes, at) || w.holes[at].child[low] != root {
			return fmt.Errorf("class %d is wrong about its first hole, or one above that has the wrong parent", class)
		}
		root = at
	}
	return w.check(root, none, class)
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
