package compare

import (
	"cmp"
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
	spec, err := subject.Target.Spec()
	return &library{Options: o, inRegion: spec.Params[script.Capacity].Max != 0}, err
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
	// Enough for any allocator's own records, and for blocks that it rounds up a good deal.
	region := cmp.Or(w.Capacity, 4*scale{granule: 64, unit: 1}.measure(w.Device).peak+1<<20)
	steps := func(yield func(script.Step) bool) {
		for e := range w.Events() {
			if !yield(e.Step(script.Name(e.Block + 1))) {
				return
			}
		}
	}
	f := &follower{cursor: w.Cursor(), tally: w.newTally(&row, w.Maps), inRegion: l.inRegion}
	m, err := clib.Measure(ctx, l.Options, region, steps, f.placed)
	if err != nil {
		if row.Interrupted = ctx.Err() != nil; !row.Interrupted {
			row.NotRun = err
		}
		return row
	}
	l.conclude(f, &m, w.Len, region)
	row.HighWater, row.Checked = m.HighWater, row.Played
	if !l.inRegion {
		row.Notes = append(row.Notes, "it has no region and no capacity, so its mark is the size of all the pages that ever held a block")
	} else if w.Capacity == 0 {
		row.Notes = append(row.Notes, fmt.Sprintf("it got a region of %s bytes", report.Number(region)))
	}
	return row
}

func (l *library) conclude(f *follower, m *clib.Measurement, events int, region uint64) {
	switch row := f.tally.row; {
	case m.Violation != nil:
		row.Failure = &Failure{Violation: *m.Violation, Line: f.reach(m.Step).Line}
	case m.Refused >= 0:
		e := f.reach(m.Refused)
		if row.NsPerOp, row.Refusal = m.NsPerOp, (&Refusal{Event: e, Cause: Unknown}); l.inRegion {
			row.Refusal = newRefusal(e, e.Size, region-min(region, f.tally.live-f.tally.sizes[e.Block]), 0)
		}
	default:
		row.NsPerOp = m.NsPerOp
		f.reach(events)
	}
}

// A follower walks the events beside a library's account of where it put the blocks.
type follower struct {
	cursor   *trace.Cursor
	tally    *tally
	inRegion bool
	pages    pageCount
}

// reach enters the events that take no room, up to the one with this index, which it returns.
func (f *follower) reach(index int) trace.Event {
	for {
		e, ok := f.cursor.Next()
		if !ok || f.tally.row.Played >= index {
			return e
		}
		f.tally.add(e, 0, 0)
	}
}

func (f *follower) placed(index int, address uint64) {
	e := f.reach(index)
	if f.inRegion {
		f.tally.add(e, address, e.Size)
		return
	}
	if f.tally.row.Map != nil {
		f.tally.row.HighWater += f.pages.add(address, e.Size)
	}
	f.tally.place(e, address, e.Size)
}

// A pageCount repeats the library's measure event by event, for the chart of a page.
type pageCount struct{ seen map[uint64]struct{} }

// add returns the size of the block's pages that have held no block before.
func (p *pageCount) add(address, size uint64) uint64 {
	const pageSize = 4096
	if p.seen == nil {
		p.seen = map[uint64]struct{}{}
	}
	before := len(p.seen)
	for page := address / pageSize; page <= (address+size-1)/pageSize; page++ {
		p.seen[page] = struct{}{}
	}
	return uint64(len(p.seen)-before) * pageSize
}
