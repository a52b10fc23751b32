package compare

import (
	"context"
	"errors"
	"time"

	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/trace"
)

// Events are unpacked this many at a time, off the clock.
const batchEvents = 2048

// play makes up to most events with no checks, and stops at a refusal. It returns how many it made,
// and how long the allocator took.
func (t *trial[H]) play(ctx context.Context, in *instance[H], held []H, most int) (played int, took time.Duration) {
	cursor, batch := t.Cursor(), make([]trace.Event, min(batchEvents, most))
	for played < most && ctx.Err() == nil {
		batch = batch[:min(len(batch), most-played)]
		for i := range batch {
			e, _ := cursor.Next()
			e.Size, e.Align = t.scale.size(e.Size), t.scale.align(e.Align)
			batch[i] = e
		}
		start := time.Now()
		made := in.apply(batch, held)
		took += time.Since(start)
		t.Progress(int64(made))
		if played += made; made < len(batch) {
			break
		}
	}
	return played, took
}

// apply returns how many of the events were granted before one was not.
func (in *instance[H]) apply(events []trace.Event, held []H) int {
	for i := range events {
		var err error
		switch e, h := &events[i], &held[events[i].Block]; {
		case e.Kind == trace.Free:
			err = in.Free(*h)
		case e.Align != 0:
			*h, err = in.AllocAligned(e.Size, e.Align)
		case e.Kind == trace.Alloc:
			*h, err = in.Alloc(e.Size)
		case in.Realloc != nil:
			*h, err = in.Realloc(*h, e.Size)
		default:
			old := *h
			if *h, err = in.Alloc(e.Size); err == nil {
				err = in.Free(old)
			}
		}
		if err != nil {
			return i
		}
	}
	return len(events)
}

// probe reports whether the trace completes in the region. Anything but a refusal counts as a yes,
// which ends the search and leaves it to the check to say what is wrong.
func (t *trial[H]) probe(ctx context.Context) (played int, whole bool) {
	var v *engine.Violation
	played = t.Len
	engine.Catch(&v, false, func() {
		_ = t.withInstance(func(in *instance[H], held []H) { played, _ = t.play(ctx, in, held, t.Len) })
	})
	return played, played == t.Len || ctx.Err() != nil
}

func (t *trial[H]) withInstance(f func(in *instance[H], held []H)) (err error) {
	in, err := t.open(t.ownCapacity())
	if err != nil {
		return err
	}
	held := make([]H, t.Blocks)
	defer func() {
		clear(held) // before the pages go, so that the collector never sees a dangling slice
		err = errors.Join(err, in.Close())
	}()
	f(&in, held)
	return nil
}

// time takes the best of a few rounds, so that neither the first touch of a page nor another
// process is held against the allocator. A long trace gets one.
func (t *trial[H]) time(ctx context.Context) {
	const (
		enough     = 20 * time.Millisecond
		mostRounds = 20
		mostEvents = 1 << 21
	)
	events := min(t.row.Played, mostEvents)
	if events == 0 || t.row.Failure != nil || ctx.Err() != nil {
		return
	}
	best, spent := time.Duration(1<<63-1), time.Duration(0)
	err := t.withInstance(func(in *instance[H], held []H) {
		for round := 0; round < mostRounds && (spent < enough || round < 3 && events < mostEvents/4); round++ {
			_, took := t.play(ctx, in, held, events)
			best, spent = min(best, took), spent+took
			in.Reset()
		}
	})
	switch {
	case err != nil:
		t.note("not timed: %v", err)
	case ctx.Err() == nil:
		if t.row.NsPerOp = float64(best) / float64(events); events < t.row.Played {
			t.note("timed on the first %s events", report.Number(events))
		}
	}
}
