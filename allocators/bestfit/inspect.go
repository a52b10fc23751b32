package bestfit

import (
	"iter"

	"github.com/allocheck/allocheck/allocators"
)

// Stats returns the statistics.
func (a *Allocator) Stats() (s allocators.Stats) {
	if a.locked != nil {
		a.locked.do(func(inner *Allocator) { s = inner.Stats() })
		return s
	}
	if a.unmade() {
		return s
	}
	last := a.outermost(a.root(a.firsts[a.filled.highest()]), high)
	return allocators.Stats{
		Capacity: a.capacity, Used: a.used, Free: a.capacity - a.used, Peak: a.peak,
		LargestHole: max(a.holes[last].size, a.holes[a.loose].size), Blocks: a.slots.taken, Holes: a.nodes.taken,
		Allocs: a.allocs, Frees: a.allocs - a.dropped - uint64(a.slots.taken), Refusals: a.refusals,
	}
}

// Holes yields the holes as they were when the loop began, lowest first. Their offsets include Base.
// The body of the loop may call the allocator.
func (a *Allocator) Holes() iter.Seq[allocators.Hole] {
	return func(yield func(allocators.Hole) bool) {
		for _, hole := range a.listHoles() {
			if !yield(hole) {
				return
			}
		}
	}
}

func (a *Allocator) listHoles() (holes []allocators.Hole) {
	if a.locked != nil {
		a.locked.do(func(inner *Allocator) { holes = inner.listHoles() })
		return holes
	}
	if a.unmade() {
		return nil
	}
	holes = make([]allocators.Hole, 0, a.nodes.taken)
	for at := a.blocks[head].next; at != head; {
		if at < 0 {
			h := &a.holes[-at]
			holes, at = append(holes, allocators.Hole{Offset: h.offset, Size: h.size}), h.next
		} else {
			at = a.blocks[at].next
		}
	}
	return holes
}
