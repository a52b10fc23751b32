// Package search looks for a failure within a budget, and makes it ready to read.
//
// Search hands jobs to executors, which run them in this process or in a child. Reduce takes what
// is found: a reproducer decides whether a script still fails (reproduce.go), package shrink edits
// the script, and a reducer shares the budget out between them (reduce*.go). With Interleave the
// executors are twins, and a job also says which schedules to run (interleave.go, schedules.go).
package search

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/allocheck/allocheck/internal/generate/guide"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// A Report is the result of a check.
type Report struct {
	Seed           uint64
	Tally          run.Tally
	Reach          run.Reach
	Elapsed        time.Duration     // of the search, without shrinking
	Interrupted    bool              // the context ended it
	Enumerated     int               // every script up to this length was run
	EnumeratedWith []int             // under a scheduler, that length with one preemption, with two and so on
	LeastCapacity  uint64            // which those scripts have
	Stale          []string          // the steps of a replayed script that the target's description does not allow
	Instrumented   []string          // as in Interleave, if the scheduler was of use
	MaxSize        uint64            // the target's, if that is the default
	Thresholds     []guide.Threshold // those that sizes of up to MaxSize do not cross
	Failure        *Failure
}

// Search looks for a failure in generated scripts, and shrinks the first that it finds.
func Search(ctx context.Context, t machine.Target, c Config) (Report, error) {
	spec, err := Prepare(t, c)
	if err != nil {
		return Report{}, err
	}
	if c.Budget == 0 && c.MaxOps == 0 && c.Exhaustive == 0 {
		c.Budget = DefaultBudget
	}
	s := &search{target: t, spec: spec, config: c, report: Report{Seed: c.Seed, LeastCapacity: spec.Params[script.Capacity].Min}}
	if c.Interleave != nil {
		return s.interleave(ctx)
	}
	return s.run(ctx)
}

func (s *search) run(ctx context.Context) (Report, error) {
	if err := s.runWorkers(ctx); err != nil {
		return Report{}, err
	}
	return s.finish(ctx)
}

// runWorkers spends the budget. Its error is that of starting the executors.
func (s *search) runWorkers(ctx context.Context) error {
	// A child process may be slow to start, which is no part of the budget.
	executors, err := s.config.executors(s.target, max(s.config.Parallel, 1))
	if err != nil {
		return err
	}
	s.start = time.Now()
	work := s.sample
	if s.config.Exhaustive > 0 {
		work, s.report.Enumerated = s.enumerate, s.config.Exhaustive
	} else if s.config.Interleave != nil {
		work = s.sampleSchedules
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
	s.report.Elapsed += time.Since(s.start)
	return nil
}

type search struct {
	target machine.Target
	spec   machine.Spec
	config Config
	start  time.Time

	mu     sync.Mutex // guards the rest
	report Report
	labels run.Labels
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

// record takes in a result. passed, if known, is runs that passed before it.
func (s *search) record(r *run.Result, passed *Batch) {
	if s.config.Progress != nil {
		s.config.Progress(r.Tally.Ops)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report.Tally.Add(&s.spec, &r.Tally)
	s.labels.Add(r.Labels)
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

func (s *search) finish(ctx context.Context) (Report, error) {
	r := s.report
	r.Reach, r.Interrupted = r.Tally.Reach(&s.spec, s.labels...), ctx.Err() != nil
	if s.config.Exhaustive > r.Enumerated && s.found == nil {
		gap := fmt.Sprintf("Exhaustive: not every script of %d steps was run", r.Enumerated+1)
		if r.EnumeratedWith != nil {
			gap = fmt.Sprintf("Exhaustive: not every script of length %d was run with the most preemptions, %d", r.Enumerated+1, len(r.EnumeratedWith))
		}
		r.Reach.Unexercised = append(r.Reach.Unexercised, gap)
	}
	var err error
	switch {
	case s.found != nil:
		r.Enumerated = 0
		r.Failure, err = Reduce(ctx, s.target, s.config, *s.found)
	case s.err != nil && r.Tally.Ops > 0:
		err = fmt.Errorf("in run %d, after %d steps: %w", r.Tally.Runs, r.Tally.Ops, s.err)
	case s.err != nil:
		err = s.err
	case r.Tally.Granted():
	case r.Interrupted:
		err = context.Cause(ctx)
	case r.Tally.Dropped > 0:
		err = fmt.Errorf("nothing was checked: an ignored rule cut %d of %d runs short before anything was granted", r.Tally.Dropped, r.Tally.Runs)
	default:
		err = fmt.Errorf("nothing was ever granted in %d steps over %d runs, so nothing was checked: %s", r.Tally.Ops, r.Tally.Runs, s.spec.WhyUngranted())
	}
	return r, err
}
