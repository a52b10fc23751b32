package compare

import (
	"context"
	"fmt"
	"time"

	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/trace"
)

// check plays the trace in the region, on the machine for ranges, up to the first refusal: after that the
// program would not have gone on as it did. This one pass both judges the answers and measures them.
func (t *trial[H]) check(ctx context.Context) Row {
	row := Row{Name: t.row.Name, Notes: t.row.Notes}
	source := &stepSource[H]{trial: t, cursor: t.Cursor(), recorder: newRecorder(&row, t.Maps)}
	if t.tooSmall() {
		t.refuseAll(source.recorder)
		return row
	}
	t.checks <- struct{}{}
	defer func() { <-t.checks }()
	r, err := source.run(ctx)
	row.Checked = row.Played
	switch {
	case err != nil:
		row.Refusal, row.NotRun = nil, err
	case r.Violation != nil:
		row.Refusal, row.Failure = nil, &Failure{Violation: *r.Violation}
		if !source.over {
			row.Failure.Line = source.event.Line
		}
	case r.Tally.Skipped > 0:
		row.Refusal, row.NotRun = nil, fmt.Errorf("the model left out %d of the events", r.Tally.Skipped)
	case !source.over || len(source.closing) > 0:
		row.Refusal, row.Interrupted = nil, true
	}
	return row
}

// A stepSource gives the runner the steps of a trace, in the allocator's own bytes, and enters what
// came of each in a row.
type stepSource[H any] struct {
	trial    *trial[H]
	cursor   *trace.Cursor
	recorder *recorder
	in       instance[H]

	event   trace.Event // the one behind the last step
	begun   bool
	freed   bool        // the last step was the first half of a realloc
	over    bool        // no more events are played
	closing []script.Op // the steps that follow them

	offset uint64 // of the block last granted
	err    error  // of the last request
}

func (s *stepSource[H]) run(ctx context.Context) (run.Result, error) {
	// One step audits every live block, and another has the allocator validate them all.
	const timePerBlock = 20 * time.Microsecond
	t := s.trial
	capacity, granule := t.ownCapacity(), t.scale.ownGranule()
	runner, err := run.NewRunner(blocks.ForTrace(blocks.Promises{
		MinCapacity: capacity, MaxCapacity: capacity, MaxAlign: 1 << 63, Bounded: true, Fit: t.fit,
		Granule: granule, Overhead: t.scale.overhead, Align: granule,
	}, s.open), run.Config{StepTimeout: run.DefaultStepTimeout + time.Duration(t.Blocks)*timePerBlock})
	if err != nil {
		return run.Result{}, err
	}
	// The teardown would free each block that the program never did, which can take as long as the trace.
	s.closing = []script.Op{commondef.Validate, blockdef.Reset}
	return runner.Play(ctx, script.Params{}, s, run.Options{Fast: true, LastStepOnly: true})
}

// open returns the allocator, with the answer to each request noted.
func (s *stepSource[H]) open(capacity uint64) (_ blocks.Ranges[H], err error) {
	s.in, err = s.trial.open(capacity)
	watched := s.in.Ranges
	watched.Alloc = func(size uint64) (H, error) { return s.noteAnswer(s.in.Alloc(size)) }
	watched.AllocAligned = func(size, align uint64) (H, error) { return s.noteAnswer(s.in.AllocAligned(size, align)) }
	if s.in.Realloc != nil {
		watched.Realloc = func(h H, size uint64) (H, error) { return s.noteAnswer(s.in.Realloc(h, size)) }
	}
	return watched, err
}

func (s *stepSource[H]) noteAnswer(h H, err error) (H, error) {
	if s.err = err; err == nil {
		s.offset = s.in.Offset(h)
	}
	return h, err
}

func (s *stepSource[H]) Next(_ *machine.Cursor, step *script.Step) bool {
	if !s.over && !s.freed {
		s.over = s.begun && !s.recordEvent() || !s.cursor.Next(&s.event)
		s.begun = true
	}
	if s.over {
		if len(s.closing) == 0 {
			return false
		}
		*step, s.closing = script.Step{Op: s.closing[0]}, s.closing[1:]
		return true
	}
	scale := s.trial.scale
	e := trace.Event{Kind: s.event.Kind, Size: scale.size(s.event.Size), Align: scale.align(s.event.Align)}
	if e.Kind == trace.Realloc && s.in.Realloc == nil {
		if e.Kind, s.freed = trace.Alloc, !s.freed; s.freed {
			e = trace.Event{Kind: trace.Free}
		}
	}
	*step = e.Step(script.Name(s.event.Block + 1))
	return true
}

// recordEvent enters the last event in the row, and reports whether it was granted.
func (s *stepSource[H]) recordEvent() bool {
	t, row := s.trial, s.recorder.row
	if s.err != nil {
		row.Refusal = t.refusal(&s.in, s.event)
		return false
	}
	t.record(s.recorder, &s.event, s.offset-s.in.Base)
	if row.Played%batchEvents == 0 {
		t.Progress(batchEvents)
	}
	return true
}
