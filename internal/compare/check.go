package compare

import (
	"context"
	"math"

	"github.com/allocheck/allocheck/internal/blocks"
	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/page"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/trace"
)

func (t *trial[H]) check(ctx context.Context) {
	for t.checkOnce(ctx); t.row.Refusal != nil && t.Capacity == 0 && t.region < t.ample(); t.checkOnce(ctx) {
		t.region = t.roomy(t.region)
	}
	if t.searched && t.row.Whole() {
		t.row.HighWater = t.ownCapacity() * t.scale.unit // in a region that ended at its highest block, it might refuse
	}
}

func (t *trial[H]) checkOnce(ctx context.Context) {
	t.row = Row{Name: t.row.Name, Notes: t.row.Notes, Interrupted: ctx.Err() != nil}
	capacity := t.ownCapacity()
	if t.row.Interrupted {
		return
	}
	if capacity <= t.scale.overhead {
		t.refuseAll()
		return
	}
	w := &watcher[H]{trial: t, steps: t.Steps(), tally: t.newTally(&t.row)}
	granule := t.scale.ownGranule()
	runner, err := engine.NewRunner(blocks.ForRanges(blocks.Promises{
		MinCapacity: capacity, MaxCapacity: capacity, MaxAlign: 1 << 63, Bounded: true, Fit: t.fit,
		Granule: granule, Overhead: t.scale.overhead, Align: granule, AnyMemory: true,
	}, w.openWatched), engine.Config{})
	if t.row.NotRun = err; err != nil {
		return
	}
	r, err := runner.Play(ctx, script.Params{}, w, engine.PlayMode{Fast: true, Forget: true})
	switch {
	case err != nil:
		t.row.NotRun = err
	case r.Violation != nil:
		t.row.Refusal, t.row.Failure = nil, &Failure{Violation: *r.Violation}
		if !w.over {
			t.row.Failure.Line = w.steps.Event.Line
		}
	default:
		t.row.Interrupted = !w.over
	}
}

// refuseAll stands in for an allocator whose region is too small even to be made.
func (t *trial[H]) refuseAll() {
	for e := range t.Events() {
		if e.Size > 0 {
			t.row.Refusal = newRefusal(e, t.scale.room(e.Size), t.region, t.region)
			return
		}
		t.row.Played++
	}
}

// A watcher gives the runner the trace's steps, and notes where the allocator puts each block.
type watcher[H any] struct {
	*trial[H]
	instance instance[H]
	steps    *trace.Steps
	tally    *tally
	last     script.Op
	offset   uint64 // of the block last granted, in the allocator's own bytes
	over     bool
}

func (w *watcher[H]) openWatched(capacity uint64) (_ blocks.Ranges[H], err error) {
	w.instance, err = w.open(capacity)
	in, watched := w.instance.Ranges, w.instance.Ranges
	see := func(h H, err error) (H, error) {
		if err == nil {
			w.offset = in.Offset(h) - in.Base
		}
		return h, err
	}
	watched.Alloc = func(size uint64) (H, error) { return see(in.Alloc(size)) }
	watched.AllocAligned = func(size, align uint64) (H, error) { return see(in.AllocAligned(size, align)) }
	if w.steps.NoRealloc = in.Realloc == nil; !w.steps.NoRealloc {
		watched.Realloc = func(h H, size uint64) (H, error) { return see(in.Realloc(h, size)) }
	}
	return watched, err
}

// Next ends the run at the first refusal: the program would not have gone on as it did.
func (w *watcher[H]) Next(c *engine.Cursor) (script.Step, bool) {
	e := w.steps.Event
	switch {
	case w.last == 0:
	case c.Last != engine.Done:
		w.refused(e)
		return script.Step{}, false
	case w.last != script.Free || e.Kind == trace.Free: // not the second half of a realloc
		start := (w.offset - min(w.offset, w.scale.overhead)) * w.scale.unit
		w.tally.add(e, start, w.scale.room(e.Size))
	}
	step, ok := w.steps.Next()
	w.last, w.over = step.Op, !ok
	step.Args[0], step.Args[1] = w.scale.size(step.Args[0]), w.scale.align(step.Args[1])
	if step.Op == script.Aligned && step.Args[1] == 0 {
		step.Op = script.Alloc
	}
	return step, ok
}

func (w *watcher[H]) refused(e trace.Event) {
	stats := w.instance.stats()
	free := stats.Free * w.scale.unit
	if !w.steps.NoRealloc {
		free += w.scale.room(w.tally.sizes[e.Block]) // Realloc may use the block's own room
	}
	w.row.Refusal, w.over = newRefusal(e, w.scale.room(e.Size), free, stats.LargestHole*w.scale.unit), true
}

// A tally enters granted events in a row.
type tally struct {
	row      *Row
	sizes    []uint64 // by block
	live     uint64
	progress func(events int64)
}

func (w *workload) newTally(row *Row) *tally {
	if w.Maps {
		row.Map = new(page.Map)
	}
	return &tally{row: row, sizes: make([]uint64, w.Blocks), progress: w.Progress}
}

// add takes an event after which its block has this room, or none.
func (t *tally) add(e trace.Event, start, room uint64) {
	t.live += e.Size - t.sizes[e.Block]
	if t.sizes[e.Block] = e.Size; room > 0 {
		t.row.HighWater = max(t.row.HighWater, addSat(start, room))
		t.row.Map.Place(uint64(e.Block), start, min(room, math.MaxUint64-start))
	} else {
		t.row.Map.Remove(uint64(e.Block))
	}
	t.row.Map.EndEvent(t.live, t.row.HighWater)
	if t.row.Played++; t.row.Played%batchEvents == 0 {
		t.progress(batchEvents)
	}
}
