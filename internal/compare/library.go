package compare

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/allocheck/allocheck/internal/clib"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/trace"
)

// A C allocator cannot be scaled down: what it does depends on the true sizes.
const mostLibraryBytes = 4 << 30

// A library is a C allocator that has been found to load.
type library struct {
	clib.Options
	inRegion bool // and is no malloc family
}

func openLibrary(ctx context.Context, o clib.Options) (*library, error) {
	subject, err := clib.Open(ctx, o)
	if err != nil {
		return nil, err
	}
	return &library{Options: o, inRegion: subject.InRegion()}, nil
}

// runEither runs the workload, or if only that is too large, the one without the blocks from before the recording.
func (l *library) runEither(ctx context.Context, w, withoutEarlier *workload) Row {
	if w.PeakLive <= mostLibraryBytes || withoutEarlier.PeakLive > mostLibraryBytes {
		return l.run(ctx, w)
	}
	row := l.run(ctx, withoutEarlier)
	row.WithoutEarlier = true
	row.note("played without the blocks from before the recording, which would take it past %d GiB of real memory", mostLibraryBytes>>30)
	return row
}

// run checks and times the library in child processes.
func (l *library) run(ctx context.Context, w *workload) Row {
	row := Row{Name: filepath.Base(l.Path)}
	if row.Interrupted = ctx.Err() != nil; row.Interrupted {
		return row
	}
	if w.PeakLive > mostLibraryBytes {
		row.NotRun = fmt.Errorf("a C allocator needs real memory, so the live bytes may peak at %d GiB at most", mostLibraryBytes>>30)
		return row
	}
	w.Begin(w.Name + ": " + row.Name)
	switch {
	case !l.inRegion:
		if row = l.attempt(ctx, w, 0, true); row.NotRun == nil {
			row.note("it has no region and no capacity, so its mark is the size of all the pages that ever held a block")
		}
		return row
	case w.Capacity != 0:
		row = l.attempt(ctx, w, w.Capacity, true)
		row.Refusal.blamePeak(w.PeakLive, w.Capacity)
		return row
	}
	// Enough for most allocators' own records, and for blocks that they round up a good deal.
	region := 4*w.demands.at(scale{granule: 64, unit: 1}).peak + 1<<20
	if row = l.attempt(ctx, w, region, true); !row.lacksRoom() && (!row.Whole() || row.HighWater <= region/2) {
		row.note("it got a region of %s bytes", report.Number(region))
		return row
	}
	const lowBits = 15 // a region is a multiple of 16
	search := regionSearch{events: w.Len, step: 1 << 12, most: max(region, mostLibraryBytes), try: func(region uint64) Row {
		return l.attempt(ctx, w, region&^lowBits, false)
	}}
	low := max(w.PeakLive, 1) - 1
	if row.lacksRoom() {
		low = region
	}
	low, region, _ = search.from(low)
	row = l.attempt(ctx, w, region&^lowBits, true)
	row.setLeastRegion(region&^lowBits, low&^lowBits)
	return row
}

// attempt plays the trace in a region, if the library takes one. Only a full attempt is timed and mapped.
func (l *library) attempt(ctx context.Context, w *workload, region uint64, full bool) Row {
	row := Row{Name: filepath.Base(l.Path)}
	steps := func(yield func(script.Step) bool) {
		for e := range w.Events() {
			if !yield(e.Step(script.Name(e.Block + 1))) {
				return
			}
		}
	}
	walker := &eventWalker{cursor: w.Cursor(), recorder: newRecorder(&row, w.Maps && full), inRegion: l.inRegion, pages: clib.PageSet{}}
	m, err := clib.Measure(ctx, l.Options, clib.Workload{Steps: steps, Capacity: region, Timed: full, Placed: walker.placed})
	if err != nil {
		if row.Interrupted = ctx.Err() != nil; !row.Interrupted {
			row.NotRun = err
		}
		return row
	}
	l.finishRow(walker, &m, w.Len, region)
	row.HighWater, row.Checked = m.HighWater, row.Played
	return row
}

func (l *library) finishRow(walker *eventWalker, m *clib.Measurement, events int, region uint64) {
	switch row := walker.recorder.row; {
	case m.Violation != nil:
		row.Failure = &Failure{Violation: *m.Violation, Line: walker.advanceTo(m.Step).Line} // 0 past the last event
	case m.Refused >= 0:
		e := walker.advanceTo(m.Refused)
		if row.NsPerOp, row.Refusal = m.NsPerOp, (&Refusal{Event: e, Cause: Unknown}); l.inRegion {
			row.Refusal = newRefusal(e, e.Size, region-min(region, walker.recorder.live-e.Was), 0)
		}
	default:
		row.NsPerOp = m.NsPerOp
		walker.advanceTo(events)
	}
}

// An eventWalker steps through the events as a library reports where it put the blocks.
type eventWalker struct {
	cursor   *trace.Cursor
	recorder *recorder
	inRegion bool
	pages    clib.PageSet // repeats the library's high-water mark event by event, for the chart of a page
}

// advanceTo enters the events that take no room, up to the one with this index, which it returns.
func (walker *eventWalker) advanceTo(index int) trace.Event {
	for {
		var e trace.Event
		if !walker.cursor.Next(&e) || walker.recorder.row.Played >= index {
			return e
		}
		walker.recorder.add(&e, 0, 0)
	}
}

func (walker *eventWalker) placed(index int, address uint64) {
	e := walker.advanceTo(index)
	if walker.inRegion {
		walker.recorder.add(&e, address, e.Size)
		return
	}
	if walker.recorder.row.Map != nil {
		walker.recorder.row.HighWater += walker.pages.Add(address, e.Size)
	}
	walker.recorder.place(&e, address, e.Size)
}
