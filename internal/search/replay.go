package search

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// flakyReplays is how often Replay runs a script that passes, if it has a step that is not deterministic.
const flakyReplays = 20

// Replay runs one script. If shrink is set, a failure is shrunk like one that Search finds.
func Replay(ctx context.Context, t machine.Target, c Config, s script.Script, shrink bool) (Report, error) {
	spec, err := Prepare(t, c)
	if err != nil {
		return Report{}, err
	}
	var (
		start   = time.Now()
		r       run.Result
		failure *Failure
		unkept  = uncontrolledError{"that takes Check with the option Interleave"}
	)
	controlled := s.Interleaved() && c.Interleave != nil
	if controlled {
		r, failure, err = replaySchedule(ctx, t, c.controlled(), s)
		controlled = !errors.As(err, &unkept)
	}
	if c = c.free(); !controlled {
		r, err = replayFree(ctx, t, c, Job{Script: s, Explain: !shrink, FindStale: true})
	}
	if err != nil {
		return Report{}, err
	}
	if s.Interleaved() && !controlled {
		r.Stale = slices.Insert(r.Stale, 0, "a schedule, but its steps were made one after another: "+unkept.cause)
	}
	report := Report{Seed: c.Seed, Tally: r.Tally, Reach: r.Tally.Reach(&spec, r.Labels...), Elapsed: time.Since(start), Interrupted: ctx.Err() != nil}
	if asked, got := s.Params[script.Capacity], spec.Params.Clamp(s.Params)[script.Capacity]; asked != 0 && got != 0 && got != asked {
		report.Stale = append(report.Stale, fmt.Sprintf("the capacity %d, which the promises made %d", asked, got))
	}
	report.Stale = append(report.Stale, r.Stale...)
	report.Reach.Unexercised = slices.Concat(report.Stale, report.Reach.Unexercised)
	switch {
	case r.Violation == nil || controlled:
		report.Failure = failure
	case shrink:
		report.Failure, err = Reduce(ctx, t, c, Finding{Result: r})
	default:
		report.Failure = newFailure(&r).WithCode(t)
	}
	return report, err
}

func replayFree(ctx context.Context, t machine.Target, c Config, job Job) (run.Result, error) {
	x, err := c.executor(t)
	if err != nil {
		return run.Result{}, err
	}
	r, err := x.Execute(ctx, job)
	// A race seldom goes wrong at the first attempt, and a waiter may be late to park. A script that
	// found a bug must find it again.
	for try := 1; try < flakyReplays && err == nil && r.Violation == nil && r.Flaky && ctx.Err() == nil; try++ {
		r, err = x.Execute(ctx, job)
	}
	return r, errors.Join(err, x.Close())
}

// replaySchedule is Replay for a script with goroutines. An edit of the target may have moved its schedule,
// so if that passes, the same steps are searched.
func replaySchedule(ctx context.Context, t machine.Target, c Config, s script.Script) (_ run.Result, _ *Failure, err error) {
	x, err := c.executor(t)
	if err != nil {
		return run.Result{}, nil, err
	}
	defer func() { err = errors.Join(err, x.Close()) }()
	result, err := x.Execute(ctx, Job{Script: s, FindStale: true, Schedules: &Schedules{Own: true}})
	stale, moved := result.Stale, result.Violation == nil
	for _, schedules := range []Schedules{{Bounded: schedulesAtLast, Preemptions: 1, Random: schedulesAtLast / 3}, {Bounded: schedulesAtLast, Preemptions: DefaultPreemptions}} {
		if err == nil && result.Violation == nil {
			result, err = x.Execute(ctx, Job{Script: s, Schedules: &schedules})
		}
	}
	if result.Stale = stale; err != nil || result.Violation == nil {
		return result, nil, err
	}
	if cause := result.Scheduling.Uncontrolled; cause != "" {
		return result, nil, uncontrolledError{cause}
	}
	r := &scheduleReducer{ctx: ctx, executor: x, config: &c, best: result, deadline: time.Now().Add(DefaultShrinkBudget / 4)}
	if moved && !result.Scheduling.Spun {
		r.shrinkSchedule()
	}
	f, err := r.confirm(&r.best)
	if f != nil {
		f.ScheduleMoved = moved
	}
	return result, f, err
}
