package compare

import (
	"context"

	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/trace"
)

// check plays the events that were measured, and the one that stopped them, on the machine for ranges.
func (t *trial[H]) check(ctx context.Context) {
	capacity, granule := t.ownCapacity(), t.scale.ownGranule()
	if t.row.NotRun != nil || t.row.Interrupted || t.tooSmall() {
		return
	}
	source := &stepSource{cursor: t.Cursor(), scale: t.scale, progress: t.Progress, left: t.row.Played + 1}
	if t.row.Failure != nil {
		source.left = t.Len // the check can say where it went wrong
	} else if !t.CheckAll {
		source.left = min(source.left, CheckedEvents)
	}
	runner, err := run.NewRunner(blocks.ForTrace(blocks.Promises{
		MinCapacity: capacity, MaxCapacity: capacity, MaxAlign: 1 << 63, Bounded: true, Fit: t.fit,
		Granule: granule, Overhead: t.scale.overhead, Align: granule,
	}, func(capacity uint64) (blocks.Ranges[H], error) {
		in, err := t.open(capacity)
		source.noRealloc = in.Realloc == nil
		return in.Ranges, err
	}), run.Config{})
	if t.row.NotRun = err; err != nil {
		return
	}
	r, err := runner.Play(ctx, script.Params{}, source, run.Options{Fast: true, LastStepOnly: true})
	t.row.Checked = min(source.made, t.row.Played)
	switch {
	case err != nil:
		t.row.NotRun = err
	case r.Violation != nil:
		t.row.Refusal, t.row.Failure = nil, &Failure{Violation: *r.Violation}
		if !source.over {
			t.row.Failure.Line = source.event.Line
		}
	case !source.over:
		t.row.Refusal, t.row.Interrupted = nil, true
	}
}

// A stepSource gives the runner the steps of some events, in the allocator's own bytes.
type stepSource struct {
	cursor     *trace.Cursor
	scale      scale
	progress   func(events int64)
	noRealloc  bool
	left, made int         // events
	event      trace.Event // the one behind the last step
	freed      bool        // that step was the first half of a realloc
	over       bool
}

func (s *stepSource) Next(c *machine.Cursor, step *script.Step) bool {
	if !s.freed {
		if s.over = s.left == 0 || c.Last == machine.Refused || !s.cursor.Next(&s.event); s.over {
			return false
		}
		if s.left, s.made = s.left-1, s.made+1; s.made%batchEvents == 0 {
			s.progress(batchEvents)
		}
	}
	e := trace.Event{Kind: s.event.Kind, Size: s.scale.size(s.event.Size), Align: s.scale.align(s.event.Align)}
	if e.Kind == trace.Realloc && s.noRealloc {
		if e.Kind, s.freed = trace.Alloc, !s.freed; s.freed {
			e = trace.Event{Kind: trace.Free}
		}
	}
	*step = e.Step(script.Name(s.event.Block + 1))
	return true
}
