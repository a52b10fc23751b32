package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/interleave/sched"
	"github.com/allocheck/allocheck/internal/run"
)

// An Interleave has a search run under the controlled scheduler.
type Interleave struct {
	// Spawn starts a twin. Its error says why there can be none.
	Spawn func() (Executor, error)
	// Instrumented and Native are as in twin.Twin.
	Instrumented, Native []string
}

// An uncontrolledError says why the scheduler's findings cannot be trusted, or why there is no scheduler.
type uncontrolledError struct{ cause string }

func (e uncontrolledError) Error() string { return e.cause }

// controlled returns the configuration whose executors are twins.
func (c Config) controlled() Config {
	spawn := c.Interleave.Spawn
	c.Spawn = func() (Executor, error) {
		x, err := spawn()
		if err != nil {
			return nil, uncontrolledError{err.Error()}
		}
		return controlledExecutor{x}, nil
	}
	return c
}

// A controlledExecutor marks the script of a twin that has died as one with a schedule.
type controlledExecutor struct{ Executor }

func (x controlledExecutor) Execute(ctx context.Context, job Job) (run.Result, error) {
	r, err := x.Executor.Execute(ctx, job)
	r.Script.Schedule.Given = true
	return r, err
}

// free returns the configuration without the scheduler.
func (c Config) free() Config {
	c.Interleave = nil
	return c
}

// interleave gives most of the budget to the scheduler, and the rest to an ordinary search. That covers long
// runs, and the races that no hook can reach. Where the scheduler is of no use, it gets the whole budget.
func (s *search) interleave(ctx context.Context) (Report, error) {
	whole, share := s.config, int64(3) // in quarters
	if len(whole.Interleave.Native) > 0 {
		share = 2
	}
	if s.config = whole.controlled(); whole.Exhaustive == 0 {
		s.config.Budget, s.config.MaxOps = whole.Budget*time.Duration(share)/4, whole.MaxOps-whole.MaxOps/4*(4-share)
	}
	err := s.runEachBound(ctx)
	var r Report
	if err == nil && (s.found != nil || s.err != nil || whole.Exhaustive > 0) {
		if r, err = s.finish(ctx); !errors.As(err, new(uncontrolledError)) {
			s.describeInterleaving(&r, whole.Interleave)
			return r, err
		}
	}
	if ctx.Err() != nil && err != nil {
		return Report{}, context.Cause(ctx)
	}
	if s.config, s.found, s.err = whole.free(), nil, nil; err != nil {
		s.report, s.labels = Report{Seed: whole.Seed}, nil
	} else {
		s.config.Budget = max(whole.Budget-s.report.Elapsed, whole.Budget/8)
		s.config.MaxOps = max(whole.MaxOps-s.report.Tally.Ops, min(whole.MaxOps, 1))
	}
	r, freeErr := s.run(ctx)
	if err != nil {
		r.Reach.Unexercised = slices.Insert(r.Reach.Unexercised, 0, "Interleave: the goroutines ran free, because "+err.Error())
	} else {
		s.describeInterleaving(&r, whole.Interleave)
	}
	return r, freeErr
}

// runEachBound is runWorkers. An enumeration is made with one preemption, then with two and so on: each costs
// tens of times the one before, so a budget that ends early has still been of most use.
func (s *search) runEachBound(ctx context.Context) error {
	if s.config.Exhaustive == 0 {
		return s.runWorkers(ctx)
	}
	most, budget, maxOps := cmp.Or(s.config.Preemptions, DefaultPreemptions), s.config.Budget, s.config.MaxOps
	for s.config.Preemptions = 1; s.config.Preemptions <= most; s.config.Preemptions++ {
		if budget > 0 {
			s.config.Budget = max(budget-s.report.Elapsed, 1)
		}
		if maxOps > 0 {
			s.config.MaxOps = max(maxOps-s.report.Tally.Ops, 1)
		}
		if err := s.runWorkers(ctx); err != nil || s.found != nil || s.err != nil {
			return err
		}
		s.report.EnumeratedWith = append(s.report.EnumeratedWith, s.report.Enumerated)
	}
	return nil
}

func (s *search) describeInterleaving(r *Report, in *Interleave) {
	r.Instrumented = in.Instrumented
	var gaps []string
	if r.Tally.Choices == 0 {
		gaps = append(gaps, "Interleave: no two goroutines could ever run at once, which for most targets takes the promise Concurrent")
	} else if !r.Tally.Hooked {
		gaps = append(gaps, "Interleave: no call came to instrumented code, so no schedule reached inside one")
	}
	if r.Tally.Capped && r.EnumeratedWith != nil {
		gaps = append(gaps, fmt.Sprintf("Exhaustive: stops in a loop after its first %d rounds", sched.MostVisits))
	}
	if r.Tally.LateTimers {
		gaps = append(gaps, "Interleave: timers that are due later than StepTimeout")
	}
	for _, code := range in.Native {
		gaps = append(gaps, "Interleave: no schedule reaches inside "+code)
	}
	r.Reach.Unexercised = append(gaps, r.Reach.Unexercised...)
}

// sampleSchedules plays this worker's share of the small scripts.
func (s *search) sampleSchedules(ctx context.Context, x Executor, worker, workers int) error {
	const scriptsToGiveUp = 256 // without a choice
	maxOps := s.opsFor(worker, workers)
	var done run.Tally
	for ctx.Err() == nil && (s.config.MaxOps == 0 || done.Ops < maxOps) && (done.Choices > 0 || done.Scripts < scriptsToGiveUp) {
		left := s.timeLeft()
		if left <= 0 && done.Scripts > 0 {
			break
		}
		b := Batch{Seed: s.config.Seed, First: uint64(int64(worker) + done.Scripts*int64(workers)), Stride: uint64(workers), Pause: batchPause}
		if maxOps > 0 {
			b.MaxOps = maxOps - done.Ops
		}
		r, err := x.Execute(ctx, Job{Batch: &b, Schedules: &Schedules{Stop: max(left, 1)}})
		done.Add(&s.spec, &r.Tally)
		if s.record(&r, nil); err != nil || r.Violation != nil {
			return err
		}
	}
	return nil
}
