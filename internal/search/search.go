// Package search looks for a failure within a budget, and makes it ready to read.
//
// Search hands jobs to executors, which run them in this process or in a child. Reduce takes what
// is found: a reproducer decides whether a script still fails (reproduce.go), package shrink edits
// the script, and a reducer shares the budget out between them (reduce*.go).
package search

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

// A Report is the result of a check.
type Report struct {
	Seed        uint64
	Tally       run.Tally
	Reach       run.Reach
	Elapsed     time.Duration // of the search, without shrinking
	Interrupted bool          // the context ended it
	Enumerated  int           // every script up to this length was run
	Failure     *Failure
}

const (
	// How often a search reports progress.
	batchPause = 100 * time.Millisecond
	// However short the budget, a search makes this many runs before it says that nothing was granted.
	leastRuns = 64
	// A search that ignores hangs leaks a goroutine with each, and so gives up after this many.
	mostIgnoredHangs = 8
	// How many of the runs that passed are played again after a failure, to see if they still do.
	recheckedRuns = 200
)

// Search looks for a failure in generated scripts, and shrinks the first that it finds.
func Search(ctx context.Context, t machine.Target, c Config) (Report, error) {
	spec, err := Prepare(t, c)
	if err != nil {
		return Report{}, err
	}
	if c.Budget == 0 && c.MaxOps == 0 && c.Exhaustive == 0 {
		c.Budget = DefaultBudget
	}
	// A child process may be slow to start, which is no part of the budget.
	executors, err := c.executors(t, max(c.Parallel, 1))
	if err != nil {
		return Report{}, err
	}
	s := &search{target: t, spec: spec, config: c, start: time.Now(), report: Report{Seed: c.Seed}}
	work := s.sample
	if c.Exhaustive > 0 {
		work, s.report.Enumerated = s.enumerate, c.Exhaustive
	}
	searching, stop := context.WithCancel(ctx)
	defer stop()
	var group sync.WaitGroup
	for worker, x := range executors {
		group.Go(func() {
			if !s.workerEnded(errors.Join(work(searching, x, worker, len(executors)), x.Close())) {
				stop()
			}
		})
	}
	group.Wait()
	return s.finish(ctx)
}

type search struct {
	target machine.Target
	spec   machine.Spec
	config Config
	start  time.Time

	mu     sync.Mutex // guards the rest
	report Report
	found  *Finding
	err    error
}

// workerEnded takes in what a worker ended with, and reports whether the others should go on.
func (s *search) workerEnded(err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = err
	}
	return s.err == nil && s.found == nil
}

// record takes in a result. passed, if known, is a job that passed before it.
func (s *search) record(r *run.Result, passed *Job) {
	if s.config.Progress != nil {
		s.config.Progress(r.Tally.Ops)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report.Tally.Add(&s.spec, &r.Tally)
	if r.Violation != nil && s.found == nil {
		s.found = &Finding{Result: *r, Passed: passed}
	}
}

func (s *search) timeLeft() time.Duration {
	if s.config.Budget == 0 {
		return 1<<63 - 1
	}
	return s.config.Budget - time.Since(s.start)
}

// sample plays this worker's share of the runs. Which they are depends on the seed alone.
func (s *search) sample(ctx context.Context, x Executor, worker, workers int) error {
	maxOps := (s.config.MaxOps + int64(workers-1-worker)) / int64(workers)
	if s.config.MaxOps > 0 && maxOps == 0 {
		return nil
	}
	first := Batch{Seed: s.config.Seed, First: uint64(worker), Stride: uint64(workers)}
	var done run.Tally
	for hangs := 0; ctx.Err() == nil && hangs < mostIgnoredHangs; {
		b := first
		b.First += uint64(done.Runs) * b.Stride
		b.Pause = batchPause
		if maxOps > 0 {
			b.MaxOps = max(maxOps-done.Ops, 0)
		}
		if left := s.timeLeft(); left <= 0 || maxOps > 0 && (b.MaxOps == 0 || done.Runs > maxOps+leastRuns) {
			if done.Granted() || done.Runs >= leastRuns {
				break
			}
			b.MaxRuns = 1
		} else if s.config.Budget > 0 {
			b.Stop = left
		}
		r, err := s.execute(ctx, x, b, &done)
		if err != nil {
			return err
		}
		done.Add(&s.spec, &r.Tally)
		var passed *Job
		if again := first; done.Runs > 1 {
			again.MaxRuns = min(done.Runs-1, recheckedRuns)
			passed = &Job{Batch: &again}
		}
		if s.record(&r, passed); r.Violation != nil {
			break
		}
		if r.Ignored == machine.RuleHang && s.config.Spawn == nil {
			hangs++
		}
	}
	return nil
}

// execute runs a batch. One of a set number of runs is left as it is, since those are counted.
func (s *search) execute(ctx context.Context, x Executor, b Batch, done *run.Tally) (run.Result, error) {
	if s.config.Sample != nil && b.MaxRuns == 0 {
		return s.config.Sample(ctx, x, b, done)
	}
	return x.Execute(ctx, Job{Batch: &b})
}

func (s *search) finish(ctx context.Context) (Report, error) {
	r := s.report
	r.Elapsed, r.Reach, r.Interrupted = time.Since(s.start), r.Tally.Reach(&s.spec), ctx.Err() != nil
	var err error
	switch {
	case s.found != nil:
		r.Enumerated = 0
		r.Failure, err = Reduce(ctx, s.target, s.config, *s.found)
	case s.err != nil:
		err = s.err
	case r.Tally.Granted():
	case r.Interrupted:
		err = context.Cause(ctx)
	case r.Tally.Dropped > 0:
		err = fmt.Errorf("nothing was checked: an ignored rule cut %d of %d runs short before anything was granted", r.Tally.Dropped, r.Tally.Runs)
	default:
		err = fmt.Errorf("nothing was ever granted in %d steps over %d runs, so nothing was checked: look at the capacities and sizes in the promises", r.Tally.Ops, r.Tally.Runs)
	}
	return r, err
}
