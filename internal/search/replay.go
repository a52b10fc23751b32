package search

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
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
	x, err := c.executor(t)
	if err != nil {
		return Report{}, err
	}
	start := time.Now()
	job := Job{Script: s, Explain: !shrink, FindStale: true}
	r, err := x.Execute(ctx, job)
	// A race seldom goes wrong at the first attempt, and a waiter may be late to park. A script that
	// found a bug must find it again.
	for try := 1; try < flakyReplays && err == nil && r.Violation == nil && r.Flaky && ctx.Err() == nil; try++ {
		r, err = x.Execute(ctx, job)
	}
	if err = errors.Join(err, x.Close()); err != nil {
		return Report{}, err
	}
	report := Report{Seed: c.Seed, Tally: r.Tally, Reach: r.Tally.Reach(&spec, r.Labels...), Elapsed: time.Since(start), Interrupted: ctx.Err() != nil}
	if asked, got := s.Params[script.Capacity], spec.Params.Clamp(s.Params)[script.Capacity]; asked != 0 && got != 0 && got != asked {
		report.Stale = append(report.Stale, fmt.Sprintf("the capacity %d, which the promises made %d", asked, got))
	}
	report.Stale = append(report.Stale, r.Stale...)
	report.Reach.Unexercised = slices.Concat(report.Stale, report.Reach.Unexercised)
	switch {
	case r.Violation == nil:
	case shrink:
		report.Failure, err = Reduce(ctx, t, c, Finding{Result: r})
	default:
		report.Failure = newFailure(&r).WithCode(t)
	}
	return report, err
}
