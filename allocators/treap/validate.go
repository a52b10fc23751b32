package treap

import (
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/allocators"
)

// Validate checks the tree and every header, in time linear in the blocks and holes. Its error
// wraps [allocators.ErrCorrupt]. The usual cause is a write outside a block.
func (h *Heap) Validate() error {
	var err error
	h.exclusively(func(h *Heap) {
		if err = h.checkTree(); err == nil {
			err = h.checkBlocks()
		}
	})
	if err != nil {
		return fmt.Errorf("treap: %w: %w", allocators.ErrCorrupt, err)
	}
	return nil
}

func (h *Heap) checkTree() error {
	t := &h.holes
	if t.fingers == nil { // the zero Heap
		return nil
	}
	walk := treeWalk{Heap: h, last: &t.origin}
	switch err := walk.check(&t.last, low); {
	case err != nil:
		return err
	case walk.last.next != &t.last || t.last.prev != walk.last:
		return errors.New("the ring and the tree end at different holes")
	case walk.count != t.count:
		return fmt.Errorf("there are %d holes, but the count says %d", walk.count, t.count)
	}
	return nil
}

// A treeWalk visits the holes in order.
type treeWalk struct {
	*Heap
	last  *hole
	count int
}

// check visits the subtree on one side of parent.
func (w *treeWalk) check(parent *hole, side int) error {
	n, largest := parent.child[side], 0
	if n != nil {
		if n.parent != parent || int(n.side) != side || n.priority > parent.priority {
			return fmt.Errorf("the hole at %d is under the wrong parent", n.offset)
		}
		if err := w.check(n, low); err != nil {
			return err
		}
		if err := w.visit(n); err != nil {
			return err
		}
		if err := w.check(n, high); err != nil {
			return err
		}
		largest = n.largest()
	}
	if parent.under[side] != largest {
		return fmt.Errorf("a subtree's largest hole is %d, but its parent says %d", largest, parent.under[side])
	}
	return nil
}

func (w *treeWalk) visit(n *hole) error {
	switch {
	case n.prev != w.last || w.last.next != n:
		return fmt.Errorf("the ring and the tree differ at the hole at %d", n.offset)
	case n.offset <= w.last.end():
		return fmt.Errorf("the hole at %d does not lie clear of the hole before it", n.offset)
	case n.size <= 0 || n.size > len(w.memory)-n.offset || (n.offset|n.size)&w.mask != 0:
		return fmt.Errorf("the hole of %d bytes at %d is not whole granules of the region", n.size, n.offset)
	}
	w.last = n
	w.count++
	return nil
}

func (h *Heap) checkBlocks() error {
	var blocks, used int
	for s := range h.stretches {
		if s.free {
			continue
		}
		if s.size == 0 {
			return fmt.Errorf("the header at %d has been overwritten", s.offset)
		}
		blocks++
		used += s.room
	}
	if blocks != h.blocks() || used != h.used {
		return fmt.Errorf("there are %d blocks of %d bytes, but the counts say %d and %d", blocks, used, h.blocks(), h.used)
	}
	return nil
}
