package bestfit

import (
	"fmt"
	"iter"

	"github.com/allocheck/allocheck/allocators"
)

// Stats returns the statistics.
func (a *Allocator) Stats() allocators.Stats {
	if a.locked {
		a.mu.Lock()
		defer a.mu.Unlock()
	}
	return allocators.Stats{
		Capacity: a.capacity, Used: a.used, Free: a.capacity - a.used, Peak: a.peak,
		LargestHole: a.nodes[a.outermost(a.roots[a.filled.highest()], high)].size,
		Blocks:      a.blocks(), Holes: a.holes,
		Allocs: a.allocs, Frees: a.frees, Refusals: a.refusals,
	}
}

func (a *Allocator) blocks() int { return int(a.allocs - a.frees - a.dropped) }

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

func (a *Allocator) listHoles() []allocators.Hole {
	if a.locked {
		a.mu.Lock()
		defer a.mu.Unlock()
	}
	holes := make([]allocators.Hole, 0, a.holes)
	for at := a.nodes[head].next; at != head; at = a.nodes[at].next {
		if n := &a.nodes[at]; n.stamp == 0 {
			holes = append(holes, allocators.Hole{Offset: n.offset, Size: n.size})
		}
	}
	return holes
}

// Validate checks every invariant, in time linear in the nodes. Its error wraps
// [allocators.ErrCorrupt], and means a bug here, or calls that overlapped without [Locked].
func (a *Allocator) Validate() error {
	if a.locked {
		a.mu.Lock()
		defer a.mu.Unlock()
	}
	for _, check := range []func() error{a.checkLinks, a.checkRing, a.checkSpare, a.checkBins} {
		if err := check(); err != nil {
			return fmt.Errorf("bestfit: %w: %w", allocators.ErrCorrupt, err)
		}
	}
	return nil
}
