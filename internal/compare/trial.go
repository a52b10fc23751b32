package compare

import (
	"context"
	"fmt"

	"github.com/allocheck/allocheck/internal/blocks"
	"github.com/allocheck/allocheck/internal/report"
)

// A trial is the contender for an allocator of one region. H is what it needs to free a block.
type trial[H any] struct {
	*workload
	row      Row
	fit      blocks.Fit
	inMemory bool // it writes to its region
	scale    scale
	open     func(capacity uint64) (instance[H], error) // in the allocator's own bytes

	demand   demand
	region   uint64 // in bytes of the trace
	searched bool   // the region is the least that will do
}

func (t *trial[H]) result() *Row { return &t.row }

// note takes any, as fmt does.
func (t *trial[H]) note(format string, args ...any) {
	t.row.Notes = append(t.row.Notes, fmt.Sprintf(format, args...))
}

// ample is a region in which the hole at the top is always the largest, so that a larger one would
// change nothing.
func (t *trial[H]) ample() uint64 {
	return max(addSat(t.demand.total, t.demand.total), t.scale.room(1))
}

// ownCapacity returns the region in whole granules of the allocator's own bytes.
func (t *trial[H]) ownCapacity() uint64 {
	return t.region / t.scale.unit &^ (t.scale.ownGranule() - 1)
}

func (t *trial[H]) prepare(ctx context.Context) {
	t.demand = t.scale.measure(t.Device)
	if t.inMemory {
		t.reduce()
	}
	switch {
	case t.Capacity != 0:
		t.region = min(t.Capacity, t.ample())
	case t.fit == blocks.WorstFit:
		t.findLeastRegion(ctx)
	case t.inMemory:
		t.region = t.roomy(t.demand.peak) // check tries more if this is too little
	default:
		t.region = t.ample()
	}
}

// roomy returns a region that is well above size, and no more than ample.
func (t *trial[H]) roomy(size uint64) uint64 {
	return min(max(mulSat(size, 4), t.scale.room(1)), t.ample())
}

func (t *trial[H]) reduce() {
	// First fit keeps to the low end of its region, and worst fit wanders over all of it.
	touched := t.demand.peak
	if t.fit == blocks.WorstFit {
		touched = t.roomy(touched)
	}
	if t.Capacity != 0 && (t.fit == blocks.WorstFit || t.Capacity < touched) {
		touched = min(t.Capacity, t.ample())
	}
	full := t.demand
	if t.scale, t.demand = t.scale.reduced(t.Device, full, touched); t.scale.unit > 1 {
		t.note("played at a scale of 1 to %s to spare real memory, which adds %.2f%% to the room that the live blocks take",
			report.Number(t.scale.unit), 100*(float64(t.demand.peak)/float64(full.peak)-1))
	}
}

// findLeastRegion searches for the smallest region in which the trace completes. Worst fit uses all
// that it is given, so its high-water mark in any other says nothing.
func (t *trial[H]) findLeastRegion(ctx context.Context) {
	const (
		precision  = 100     // one part in this many
		mostEvents = 1 << 23 // spent on narrowing
	)
	played := 0
	completes := func(region uint64) bool {
		t.region = region
		n, whole := t.probe(ctx)
		played += n
		return whole || region == t.ample()
	}
	low := max(t.demand.peak, t.scale.room(1)) - 1
	high := min(mulSat(low+1, 2), t.ample())
	for !completes(high) {
		low, high = high, min(mulSat(high, 2), t.ample())
	}
	step := max(t.scale.granule, t.scale.unit)
	for played < mostEvents && high-low > max(high/precision, step) {
		if middle := low + (high-low)/2; completes(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	t.region = high
	if t.searched = t.demand.peak > 0; t.searched {
		t.note("it spreads over any region, so its mark is the smallest that a search found to complete; %s bytes did not", report.Number(low))
	}
}
