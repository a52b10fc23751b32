package compare

import (
	"context"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/trace"
)

// A trial is the candidate for an allocator of one region. H is what it needs to free a block.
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

// largestUsefulRegion returns a region in which the hole at the top is always the largest, so that a
// larger one would change nothing.
func (t *trial[H]) largestUsefulRegion() uint64 {
	return max(sat.Add(t.demand.total, t.demand.total), t.scale.room(1))
}

// ownCapacity returns the region in whole granules of the allocator's own bytes.
func (t *trial[H]) ownCapacity() uint64 {
	return t.region / t.scale.unit &^ (t.scale.ownGranule() - 1)
}

// tooSmall reports whether no allocator can even be made in the region.
func (t *trial[H]) tooSmall() bool { return t.ownCapacity() <= t.scale.overhead }

func (t *trial[H]) measure(ctx context.Context) {
	if t.row.Interrupted = ctx.Err() != nil; t.row.Interrupted {
		return
	}
	t.demand = t.demands.at(t.scale)
	fullPeak := t.demand.peak
	if t.inMemory {
		t.scaleDown(ctx)
	}
	switch {
	case t.Capacity != 0:
		t.region = min(t.Capacity, t.largestUsefulRegion())
	case t.fit == blocks.WorstFit && t.demand.peak > 0:
		t.findLeastRegion(ctx)
		return
	case t.inMemory:
		t.region = t.enlarged(t.demand.peak)
	default:
		t.region = t.largestUsefulRegion()
	}
	t.row = t.check(ctx)
	for t.Capacity == 0 && t.row.lacksRoom() && t.region < t.largestUsefulRegion() {
		t.region = t.enlarged(t.region)
		t.row = t.check(ctx)
	}
	t.row.Refusal.blamePeak(fullPeak, t.Capacity)
}

// enlarged returns a region that is well above size, and no more than largestUsefulRegion.
func (t *trial[H]) enlarged(size uint64) uint64 {
	return min(max(sat.Mul(size, 4), t.scale.room(1)), t.largestUsefulRegion())
}

// scaleDown chooses the scale, from how much of its region the allocator is likely to write to.
func (t *trial[H]) scaleDown(ctx context.Context) {
	// First fit keeps to the low end of its region, and worst fit spreads over all of it.
	touched := t.demand.peak
	if t.fit == blocks.WorstFit {
		touched = t.enlarged(touched)
	}
	if t.Capacity != 0 && (t.fit == blocks.WorstFit || t.Capacity < touched) {
		touched = min(t.Capacity, t.largestUsefulRegion())
	}
	full := t.demand
	t.scale = t.demands.scaleDown(ctx, t.scale, touched)
	if t.demand = t.demands.at(t.scale); t.scale.unit > 1 {
		t.row.note("played at a scale of 1 to %s to spare real memory, which adds %.2f%% to the room that the live blocks take",
			report.Number(t.scale.unit), 100*(float64(t.demand.peak)/float64(full.peak)-1))
	}
}

func (t *trial[H]) findLeastRegion(ctx context.Context) {
	search := regionSearch{events: t.demand.lastRequest, step: max(t.scale.granule, t.scale.unit), most: t.largestUsefulRegion(), try: func(region uint64) Row {
		t.region = region
		return t.attempt(ctx)
	}}
	low, region, unchecked := search.from(t.demand.peak - 1)
	t.region = region
	// The check can say where it went wrong, but a failure that it does not meet again still stands.
	if t.row = t.check(ctx); t.row.Failure == nil && unchecked.Failure != nil {
		t.row.Failure, t.row.Refusal, t.row.Interrupted, t.row.NotRun = unchecked.Failure, nil, false, nil
	}
	t.row.setLeastRegion(t.ownCapacity()*t.scale.unit, low)
}

// record enters a granted event, whose block has this offset in the allocator's own bytes.
func (t *trial[H]) record(rec *recorder, e *trace.Event, offset uint64) {
	if e.Size == 0 {
		rec.add(e, 0, 0)
		return
	}
	rec.add(e, (offset-t.scale.overhead)*t.scale.unit, t.scale.room(e.Size))
}

// refusal describes the event that an instance has just refused.
func (t *trial[H]) refusal(in *instance[H], e trace.Event) *Refusal {
	stats := in.stats()
	free := stats.Free * t.scale.unit
	if in.Realloc != nil {
		free += t.scale.room(e.Was) // Realloc may use the block's own room
	}
	return newRefusal(e, t.scale.room(e.Size), free, stats.LargestHole*t.scale.unit)
}

func (t *trial[H]) refuseAll(rec *recorder) {
	for e := range t.Events() {
		if e.Size > 0 {
			rec.row.Refusal = newRefusal(e, t.scale.room(e.Size), t.region, t.region)
			return
		}
		rec.add(&e, 0, 0)
	}
}
