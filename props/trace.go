package props

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/internal/trace"
)

// Trace plays a real program's allocations, in place of sampling. r holds anything that the command
// "allocheck trace" reads: a glibc mtrace, a log of valgrind --trace-malloc=yes, lifetimes as CSV,
// PyTorch's profiler JSON or memory snapshot, or a script from [Record], gzipped or not. It is read
// once, so the option may be given to many checks.
//
// Each device or process in it is one run, at the target's MaxCapacity. The promises hold as ever:
// a request above MaxSize, or past 64 MiB of real memory, is not made, and [Report.Unexercised] says
// how many steps did nothing. For a target without Realloc, a realloc is an Alloc and then a Free.
// MaxOps cuts the trace short, and Budget does not. A failure names its line, and shrinks like any
// other; late in a long trace, from a stretch before it that fails by itself.
func Trace(r io.Reader) Option {
	source := &traceSource{Reader: r}
	return Option(handle.NewOption(func(s *handle.Settings) error {
		if r == nil {
			return errors.New("the option Trace needs a reader, not nil")
		}
		s.Trace = source
		return nil
	}))
}

// A traceSource is read by the first check that needs it, which a child process never does.
type traceSource struct {
	io.Reader
	once  sync.Once
	trace *trace.Trace
	err   error
}

func (s *traceSource) read(ctx context.Context) (*trace.Trace, error) {
	s.once.Do(func() { s.trace, s.err = trace.Read(ctx, s.name(), s.Reader) })
	return s.trace, s.err
}

func (s *traceSource) name() string {
	if file, ok := s.Reader.(interface{ Name() string }); ok {
		return file.Name()
	}
	return "the trace"
}

// originOf says where the steps of a search come from. Only sampling has a seed that means anything.
func originOf(s *handle.Settings) string {
	if source, ok := s.Trace.(*traceSource); ok {
		return "played from " + source.name()
	}
	if s.Exhaustive > 0 {
		return "by enumeration"
	}
	return fmt.Sprint("seed ", s.Seed)
}

func playTrace(ctx context.Context, t machine.Target, c search.Config, source *traceSource) (search.Report, error) {
	if c.Exhaustive > 0 {
		return search.Report{}, errors.New("the options Trace and Exhaustive each take the place of sampling: give one")
	}
	spec, err := search.Prepare(t, c)
	if err != nil {
		return search.Report{}, err
	}
	recorded, err := source.read(ctx)
	if err != nil {
		return search.Report{}, err
	}
	start := time.Now()
	r, err := playDevices(ctx, t, c, &spec, recorded)
	r.Elapsed, r.Reach, r.Interrupted = time.Since(start), r.Tally.Reach(&spec), ctx.Err() != nil
	if r.Tally.Skipped > 0 {
		r.Reach.Unexercised = append(r.Reach.Unexercised, fmt.Sprintf(
			"%d steps of the trace, which the target lacks or its promises exclude, or whose block was not granted", r.Tally.Skipped))
	}
	for _, warning := range recorded.Warnings {
		r.Reach.Unexercised = append(r.Reach.Unexercised, fmt.Sprintf("perhaps part of the trace (%s)", warning))
	}
	switch {
	case err != nil || r.Failure != nil || r.Tally.Counters[0] > 0:
	case r.Interrupted:
		err = context.Cause(ctx)
	default:
		err = errors.New("no request of the trace was granted, so nothing was checked: look at the capacities and sizes in the promises")
	}
	return r, err
}

func playDevices(ctx context.Context, t machine.Target, c search.Config, spec *machine.Spec, recorded *trace.Trace) (search.Report, error) {
	// An empty run shows which steps the target has.
	probe, err := search.Replay(ctx, t, c, script.Script{}, true)
	if err != nil || probe.Failure != nil {
		return probe, err
	}
	all := search.Report{Seed: c.Seed}
	left := cmp.Or(c.MaxOps, 2*trace.MaxEvents)
	for _, d := range recorded.Devices {
		device := traceRun{
			target: t, config: c, unit: recorded.Format.Unit(), device: d, limit: left, longestExcerpt: longestExcerpt,
			noRealloc: !probe.Tally.Offered[blockdef.Realloc], noAligned: !probe.Tally.Offered[blockdef.Aligned],
		}
		r, err := device.play(ctx)
		all.Tally.Add(spec, &r.Tally)
		left -= r.Tally.Ops + r.Tally.Skipped
		if all.Failure = r.Failure; err != nil || r.Failure != nil || r.Interrupted || left <= 0 {
			return all, err
		}
	}
	return all, nil
}
