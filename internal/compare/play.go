package compare

import (
	"context"
	"errors"
	"time"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/trace"
)

// Events are unpacked this many at a time, off the clock.
const batchEvents = 2048

// A player makes a trace's calls on one instance, with no checks.
type player[H any] struct {
	instance[H]
	held []H // by block

	events  []trace.Event // the batch in hand
	calls   []trace.Event // the same in the allocator's own bytes
	granted []H           // for each of them
}

func (t *trial[H]) withPlayer(f func(*player[H])) (err error) {
	in, err := t.open(t.ownCapacity())
	if err != nil {
		return err
	}
	n := min(batchEvents, t.Len)
	p := &player[H]{in, make([]H, t.Blocks), make([]trace.Event, n), make([]trace.Event, n), make([]H, n)}
	defer func() {
		clear(p.held) // before the pages go, so that the collector never sees a dangling slice
		clear(p.granted)
		err = errors.Join(err, in.Close())
	}()
	f(p)
	return nil
}

// play makes up to most events, and returns the time that the allocator took, and its first error.
// After each batch it tells seen how many of p.events were granted.
func (t *trial[H]) play(ctx context.Context, p *player[H], most int, seen func(made int)) (took time.Duration, err error) {
	for cursor := t.Cursor(); most > 0 && err == nil && ctx.Err() == nil; {
		calls := p.calls[:min(len(p.calls), most)]
		for i := range calls {
			e, _ := cursor.Next()
			p.events[i] = e
			e.Size, e.Align = t.scale.size(e.Size), t.scale.align(e.Align)
			calls[i] = e
		}
		var made int
		start := time.Now()
		made, err = p.apply(calls)
		took, most = took+time.Since(start), most-made
		seen(made)
		t.Progress(int64(made))
	}
	return took, err
}

func (p *player[H]) apply(calls []trace.Event) (made int, err error) {
	for i := range calls {
		var h H
		switch e := &calls[i]; {
		case e.Kind == trace.Free:
			err = p.Free(p.held[e.Block])
		case e.Align != 0:
			h, err = p.AllocAligned(e.Size, e.Align)
		case e.Kind == trace.Alloc:
			h, err = p.Alloc(e.Size)
		case p.Realloc != nil:
			h, err = p.Realloc(p.held[e.Block], e.Size)
		default:
			if h, err = p.Alloc(e.Size); err == nil {
				err = p.Free(p.held[e.Block])
			}
		}
		if err != nil {
			return i, err
		}
		p.held[calls[i].Block], p.granted[i] = h, h
	}
	return len(calls), nil
}

// tooSmall reports whether no allocator can even be made in the region.
func (t *trial[H]) tooSmall() bool { return t.ownCapacity() <= t.scale.overhead }

// attempt plays the trace in the region, up to the first refusal: the program would not have gone on as it did.
func (t *trial[H]) attempt(ctx context.Context, mapped bool) Row {
	row := Row{Name: t.row.Name, Notes: t.row.Notes}
	tally := t.newTally(&row, mapped)
	if t.tooSmall() {
		t.refuseAll(tally)
		return row
	}
	var v *engine.Violation
	engine.Catch(&v, false, func() {
		row.NotRun = t.withPlayer(func(p *player[H]) { v = t.follow(ctx, p, tally) })
	})
	if v != nil {
		row.Failure = &Failure{Violation: *v}
	}
	row.Interrupted = row.Whole() && row.Played < t.Len
	return row
}

// follow enters what the allocator does in the tally.
func (t *trial[H]) follow(ctx context.Context, p *player[H], tally *tally) *engine.Violation {
	stopper := 0
	_, err := t.play(ctx, p, t.Len, func(made int) {
		for i, e := range p.events[:made] {
			var start uint64
			if e.Size > 0 {
				start = (p.Offset(p.granted[i]) - p.Base - t.scale.overhead) * t.scale.unit
			}
			tally.add(e, start, t.scale.room(e.Size))
		}
		stopper = made
	})
	if errors.Is(err, allocators.ErrNoSpace) || errors.Is(err, allocators.ErrSize) {
		e, stats := p.events[stopper], p.stats()
		free := stats.Free * t.scale.unit
		if p.Realloc != nil {
			free += t.scale.room(tally.sizes[e.Block]) // Realloc may use the block's own room
		}
		tally.row.Refusal = newRefusal(e, t.scale.room(e.Size), free, stats.LargestHole*t.scale.unit)
	} else if err != nil {
		return engine.RuleFree.Broke("a live block was rejected: %v", err)
	}
	if err := p.Validate(); err != nil {
		return engine.RuleValidate.Broke("%v", err)
	}
	return nil
}

func (t *trial[H]) refuseAll(tally *tally) {
	for e := range t.Events() {
		if e.Size > 0 {
			tally.row.Refusal = newRefusal(e, t.scale.room(e.Size), t.region, t.region)
			return
		}
		tally.add(e, 0, 0)
	}
}

// time takes the best of a few rounds, so that neither the first touch of a page nor another
// process is held against the allocator. A long trace gets one.
func (t *trial[H]) time(ctx context.Context) {
	const (
		enough     = 10 * time.Millisecond
		mostRounds = 20
		mostEvents = 1_000_000
	)
	events := min(t.row.Played, mostEvents)
	if events == 0 || t.row.Failure != nil || t.tooSmall() || ctx.Err() != nil {
		return
	}
	best, spent := time.Duration(1<<63-1), time.Duration(0)
	err := t.withPlayer(func(p *player[H]) {
		for round := 0; round < mostRounds && (spent < enough || round < 3 && events < mostEvents/4); round++ {
			took, _ := t.play(ctx, p, events, func(int) {}) // these events have been granted before
			best, spent = min(best, took), spent+took
			p.Reset()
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
