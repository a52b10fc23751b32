// Package compare plays a trace through each allocator and policy. It checks every answer against
// the allocator's promises, and measures the memory and the time that the allocator needs.
package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"sync"

	"github.com/allocheck/allocheck/internal/clib"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/report/page"
	"github.com/allocheck/allocheck/internal/trace"
)

// Options say how to compare. The zero value gives each allocator all the room that it wants.
type Options struct {
	Capacity uint64       // of each allocator's region
	Granule  uint64       // a power of two; by default that of the allocator which the trace came from
	Library  clib.Options // a C allocator for one more row, if it has a Path
	Maps     bool         // record where the blocks went, for a page

	Begin    func(label string) // is told of each piece of work
	Progress func(events int64) // gets the events played since its last call, from any goroutine
}

// MaxGranule is the largest granule.
const MaxGranule = 1 << 30

// Check reports whether the options make sense.
func (o *Options) Check() error {
	if bits.OnesCount64(o.Granule) > 1 || o.Granule > MaxGranule {
		return fmt.Errorf("the granule %d is not a power of two up to 1GiB", o.Granule)
	}
	if o.Library.Prefix != "" && o.Library.Path == "" {
		return errors.New("a prefix needs a library")
	}
	return nil
}

// A Table is the comparison on one device.
type Table struct {
	*trace.Device
	Granule     uint64
	PeakRounded uint64 // PeakLive with each block rounded up to the granule, which no placement can beat
	// The same two peaks with the blocks from before the recording, from which the allocators start.
	PeakPlayed, PeakPlayedRounded uint64
	Rows                          []Row
}

// A Row is what became of one allocator.
type Row struct {
	Name      string
	HighWater uint64  // the end of the highest block, with headers and rounding
	NsPerOp   float64 // for an event, without the checks; 0 if it was not timed
	Played    int     // events that were granted
	Checked   int     // those of them that were checked

	Recorded       bool // it is the program's own allocator, whose figures come from the file
	WithoutEarlier bool // it did not start from the blocks from before the recording, so it has no ratios

	// At most one of these says why the trace was not played to its end.
	Failure     *Failure
	Refusal     *Refusal
	Interrupted bool
	NotRun      error

	Notes []string // what a reader must know about the figures
	Map   *page.Map
}

// Whole reports whether the allocator got through all of the trace.
func (r *Row) Whole() bool {
	return r.Failure == nil && r.Refusal == nil && !r.Interrupted && r.NotRun == nil
}

// note takes any, as fmt does.
func (r *Row) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// A Failure is a broken rule.
type Failure struct {
	machine.Violation
	Line int // of the event; 0 if no one event is to blame
}

// Describe puts the failure in words.
func (f *Failure) Describe(format trace.Format) string {
	if f.Line == 0 {
		return f.String()
	}
	return fmt.Sprintf("%s %d: %s", format.Unit(), f.Line, f.String())
}

// Over returns the high-water mark over a peak of live bytes, or 0 if that means nothing.
func (r *Row) Over(peak uint64) float64 {
	if !r.Whole() || r.WithoutEarlier || peak == 0 {
		return 0
	}
	return float64(r.HighWater) / float64(peak)
}

// Run compares the allocators on each device. When ctx ends, the rows that are left are Interrupted.
func Run(ctx context.Context, t *trace.Trace, o Options) ([]Table, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	var lib *library
	if o.Library.Path != "" {
		var err error
		if lib, err = openLibrary(ctx, o.Library); err != nil {
			return nil, err
		}
	}
	tables := make([]Table, len(t.Devices))
	for i, d := range t.Devices {
		own := newWorkload(t.Format, d, o)
		w := own
		if d.WithEarlier() != d {
			w = newWorkload(t.Format, d.WithEarlier(), o)
		}
		table := &tables[i]
		*table = Table{Device: d, Granule: w.Granule, PeakRounded: own.peakRounded(), PeakPlayed: w.PeakLive, PeakPlayedRounded: w.peakRounded()}
		if table.Rows = w.compare(ctx, w.candidates()); lib != nil {
			table.Rows = append(table.Rows, lib.runEither(ctx, w, own))
		}
		if row, ok := pytorchRow(d, o.Capacity); ok {
			table.Rows = append(table.Rows, row)
		}
	}
	return tables, nil
}

// usualGranule is malloc's, or that of PyTorch on a GPU. Lifetimes are planned to the byte.
func usualGranule(f trace.Format, d *trace.Device) uint64 {
	switch {
	case d.GPU:
		return 512
	case f == trace.Lifetimes:
		return 1
	}
	return 16
}

// A workload is one device's events, and how to play them.
type workload struct {
	*trace.Device
	Options
	demands demandCache
	checks  chan struct{} // holds an item for each check in progress
}

func newWorkload(f trace.Format, d *trace.Device, o Options) *workload {
	if o.Begin == nil {
		o.Begin = func(string) {}
	}
	if o.Progress == nil {
		o.Progress = func(int64) {}
	}
	o.Granule = cmp.Or(o.Granule, usualGranule(f, d))
	// A check holds a few hundred bytes for each live block, so large ones take turns.
	const mostBlocksAtOnce = 1 << 22
	return &workload{
		Device: d, Options: o, demands: demandCache{device: d, known: map[scale]demand{}},
		checks: make(chan struct{}, max(mostBlocksAtOnce/max(d.Blocks, 1), 1)),
	}
}

func (w *workload) peakRounded() uint64 { return w.demands.at(scale{granule: w.Granule, unit: 1}).peak }

// A candidate is one allocator and policy, from which a row is made.
type candidate interface {
	measure(ctx context.Context) // finds the memory that it needs, judging every answer
	time(ctx context.Context)    // plays it again, timed
	result() *Row
}

// compare returns a row for each candidate. They are measured at once, and timed one by one.
func (w *workload) compare(ctx context.Context, candidates []candidate) []Row {
	w.Begin(w.Name + ": checking")
	var measuring sync.WaitGroup
	for _, c := range candidates {
		measuring.Go(func() { c.measure(ctx) })
	}
	measuring.Wait()
	rows := make([]Row, len(candidates))
	for i, c := range candidates {
		w.Begin(w.Name + ": timing " + c.result().Name)
		c.time(ctx) // alone, so that nothing else of ours disturbs it
		rows[i] = *c.result()
	}
	return rows
}
