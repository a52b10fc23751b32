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

	demand demand
	region uint64 // in bytes of the trace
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

func (t *trial[H]) measure(ctx context.Context) {
	if t.row.Interrupted = ctx.Err() != nil; t.row.Interrupted {
		return
	}
	t.demand = t.scale.measure(t.Device)
	if t.inMemory {
		t.reduce()
	}
	switch {
	case t.Capacity != 0:
		t.region = min(t.Capacity, t.ample())
	case t.fit == blocks.WorstFit && t.demand.peak > 0:
		t.findLeastRegion(ctx)
		return
	case t.inMemory:
		t.region = t.roomy(t.demand.peak)
	default:
		t.region = t.ample()
	}
	for t.row = t.attempt(ctx, t.Maps); t.Capacity == 0 && t.wantsMore(&t.row); t.row = t.attempt(ctx, t.Maps) {
		t.region = t.roomy(t.region)
	}
}

func (t *trial[H]) wantsMore(r *Row) bool {
	return r.Refusal != nil && r.Failure == nil && t.region < t.ample()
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

// findLeastRegion searches for the smallest region in which the trace completes. Worst fit spreads
// over all that it is given, so its high-water mark in any other says nothing.
func (t *trial[H]) findLeastRegion(ctx context.Context) {
	const (
		precision  = 100       // one part in this many
		mostEvents = 4_000_000 // after which the search makes haste
	)
	step, played := max(t.scale.granule, t.scale.unit), 0
	completes := func(region uint64) bool {
		t.region = region
		row := t.attempt(ctx, false)
		if played += row.Played; t.wantsMore(&row) {
			return false
		}
		t.row = row
		return true
	}
	// It climbs in small steps, because a region that is too small tends to show it early.
	climb := func(region uint64) uint64 {
		if played < max(mostEvents, 2*t.Len) {
			return min(addSat(region, max(region/4, step)), t.ample())
		}
		return min(mulSat(region, 2), t.ample())
	}
	low := t.demand.peak - 1
	high := climb(low)
	for !completes(high) {
		low, high = high, climb(high)
	}
	for t.row.Whole() && played < mostEvents && high-low > max(high/precision, 1) {
		if middle := low + (high-low)/2; completes(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	if t.region = high; t.Maps {
		t.row = t.attempt(ctx, true)
	}
	if t.row.Whole() {
		t.row.HighWater = t.ownCapacity() * t.scale.unit // in a region that ended at its highest block, it might refuse
		t.note("it spreads over any region, so its mark is the smallest that a search found to complete; %s bytes did not", report.Number(low))
	}
}
