package compare

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/trace"
)

// Events are unpacked this many at a time, outside the timing.
const batchEvents = 2048

// A player makes a trace's calls on one instance, with no checks.
type player[H any] struct {
	instance[H]
	held []H // by block

	scale scale

	events     []trace.Event // the current batch
	granted    []H           // for each of them
	prefetched byte          // keeps the reads of prefetch from being compiled away
}

func (t *trial[H]) withPlayer(f func(*player[H])) (err error) {
	in, err := t.open(t.ownCapacity())
	if err != nil {
		return err
	}
	n := min(batchEvents, t.Len)
	p := &player[H]{instance: in, held: make([]H, t.Blocks), scale: t.scale, events: make([]trace.Event, n), granted: make([]H, n)}
	defer func() {
		clear(p.held) // before the pages go, so that the collector never sees a dangling slice
		clear(p.granted)
		err = errors.Join(err, in.Close())
	}()
	f(p)
	return nil
}

// play makes up to most events, and returns the allocator's first error. It calls before with each
// batch, and after with how many of p.events were granted, and in what time.
func (t *trial[H]) play(ctx context.Context, p *player[H], most int, before func([]trace.Event), after func(made int, took time.Duration)) (err error) {
	for cursor := t.Cursor(); most > 0 && err == nil && ctx.Err() == nil; {
		events := p.events[:min(len(p.events), most)]
		for i := range events {
			cursor.Next(&events[i])
		}
		before(events)
		var made int
		start := time.Now()
		made, err = p.apply(events)
		after(made, time.Since(start))
		most -= made
		t.Progress(int64(made))
	}
	return err
}

// prefetch brings into the cache the blocks that a batch will give back. These reads overlap, where the
// allocator would wait for each in turn, so it is only for a pass that is not timed.
func (p *player[H]) prefetch(events []trace.Event) {
	n := 0
	for i := range events {
		if p.granted[n] = p.held[events[i].Block]; events[i].Was > 0 {
			n++
		}
	}
	if p.Bytes == nil {
		return
	}
	for _, h := range p.granted[:n] {
		if b := p.Bytes(h); len(b) > 0 {
			p.prefetched += b[0]
		}
	}
}

func (p *player[H]) apply(events []trace.Event) (made int, err error) {
	for i := range events {
		var h H
		switch e := &events[i]; {
		case e.Kind == trace.Free:
			err = p.Free(p.held[e.Block])
		case e.Align > p.scale.unit:
			h, err = p.AllocAligned(p.scale.size(e.Size), p.scale.align(e.Align))
		case e.Kind == trace.Alloc:
			h, err = p.Alloc(p.scale.size(e.Size))
		case p.Realloc != nil:
			h, err = p.Realloc(p.held[e.Block], p.scale.size(e.Size))
		default:
			if err = p.Free(p.held[e.Block]); err == nil {
				h, err = p.Alloc(p.scale.size(e.Size))
			}
		}
		if err != nil {
			return i, err
		}
		p.held[events[i].Block], p.granted[i] = h, h
	}
	return len(events), nil
}

// attempt finds whether the trace completes in the region, with no checks. It ends at the last request,
// since the frees after that cannot be refused.
func (t *trial[H]) attempt(ctx context.Context) Row {
	var row Row
	rec := newRecorder(&row, false)
	if t.tooSmall() {
		t.refuseAll(rec)
		return row
	}
	var v *machine.Violation
	run.Catch(&v, false, func() {
		row.NotRun = t.withPlayer(func(p *player[H]) { t.playAndRecord(ctx, p, rec) })
	})
	if v != nil {
		row.Failure = &Failure{Violation: *v}
	}
	row.Interrupted = row.Whole() && row.Played < t.demand.lastRequest
	return row
}

// playAndRecord plays the trace, and enters what the allocator does in the row.
func (t *trial[H]) playAndRecord(ctx context.Context, p *player[H], rec *recorder) {
	stoppedAt := 0
	err := t.play(ctx, p, t.demand.lastRequest, p.prefetch, func(made int, _ time.Duration) {
		for i := range made {
			e, offset := &p.events[i], uint64(0)
			if e.Size > 0 {
				offset = p.Offset(p.granted[i]) - p.Base
			}
			t.record(rec, e, offset)
		}
		stoppedAt = made
	})
	if errors.Is(err, allocators.ErrNoSpace) || errors.Is(err, allocators.ErrSize) {
		rec.row.Refusal = t.refusal(&p.instance, p.events[stoppedAt])
	} else if err != nil {
		rec.row.Failure = &Failure{Violation: *blockdef.RuleFree.Broke("a live block was rejected: %v", err), Line: p.events[stoppedAt].Line}
	}
}

// time takes each batch at its best in a few rounds, so that neither the first touch of a page nor
// another process is held against the allocator. A long trace gets one.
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
	best, spent := slices.Repeat([]time.Duration{math.MaxInt64}, (events+batchEvents-1)/batchEvents), time.Duration(0)
	err := t.withPlayer(func(p *player[H]) {
		for round := 0; round < mostRounds && (spent < enough || round < 3 && events < mostEvents/4); round++ {
			batch := 0
			// These events have been granted before.
			_ = t.play(ctx, p, events, func([]trace.Event) {}, func(_ int, took time.Duration) {
				best[batch], spent = min(best[batch], took), spent+took
				batch++
			})
			p.Reset()
		}
	})
	switch {
	case err != nil:
		t.row.note("not timed: %v", err)
	case ctx.Err() == nil:
		for _, took := range best {
			t.row.NsPerOp += float64(took) / float64(events)
		}
		if events < t.row.Played {
			t.row.note("timed on the first %s events", report.Number(events))
		}
	}
}
