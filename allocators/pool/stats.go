package pool

import (
	"fmt"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
)

// Stats describe a pool at one moment. Capacity is what it holds now, and not its limit. A block counts
// as free from the call to Free, however far the device is.
type Stats struct {
	allocators.Stats
	Segments int
	Waits    uint64 // times that a stream was told to wait for another, since the pool was made
}

// Stats returns the statistics, in time linear in the segments.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.stats
	s.Segments, s.Blocks, s.Free = len(p.segments), len(p.leases), s.Capacity-s.Used
	for _, seg := range p.segments {
		inner := seg.heap.Stats()
		s.Holes += inner.Holes
		s.LargestHole = max(s.LargestHole, inner.LargestHole)
	}
	return s
}

// Validate checks the pool's records against each other. Its error wraps [allocators.ErrCorrupt], and
// means a bug here.
func (p *Pool) Validate() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	type totals struct {
		Capacity, Used uint64
		Blocks         int
	}
	var sum totals
	for _, seg := range p.segments {
		if err := firstOf(seg.heap.Validate(), seg.validateFences()); err != nil {
			return fmt.Errorf("pool: the segment at %v: %w", seg.base, err)
		}
		s := seg.heap.Stats()
		sum = totals{sum.Capacity + s.Capacity, sum.Used + s.Used, sum.Blocks + s.Blocks}
	}
	if own := (totals{p.stats.Capacity, p.stats.Used, len(p.leases)}); own != sum {
		return fmt.Errorf("pool: %w: it counts %+v, and its segments %+v", allocators.ErrCorrupt, own, sum)
	}
	return nil
}

// validateFences walks the holes and the fences together.
func (seg *segment) validateFences() error {
	fences := seg.fences
	for h := range seg.heap.Holes() {
		from, to := gpu.Ptr(h.Offset), gpu.Ptr(h.Offset+h.Size)
		for len(fences) > 0 && from <= fences[0].from && fences[0].from < fences[0].to && fences[0].to <= to {
			from, fences = fences[0].from, fences[1:]
		}
	}
	if len(fences) > 0 {
		return fmt.Errorf("%w: the fence [%v, %v) is empty, out of order or in no hole", allocators.ErrCorrupt, fences[0].from, fences[0].to)
	}
	return nil
}
