package clib

import (
	"context"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/malloc"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// sampleMalloc is the search.Sampler for a malloc family. Each job has a new process, and so a new heap.
func sampleMalloc(ctx context.Context, x search.Executor, b search.Batch, done *run.Tally) (run.Result, error) {
	r, err := x.Execute(ctx, chooseJob(b, done.Offered[commondef.Race]))
	if err == nil && failsInRace(&r) {
		return withoutThreads(ctx, x, b, r), nil
	}
	return r, err
}

// chooseJob chooses what the next process runs, in place of a batch that has no limit on its runs.
func chooseJob(b search.Batch, concurrent bool) search.Job {
	rand := rng.New(b.Seed, ^b.First)
	// Runs are slow here, so the few that draw a race by chance would leave threads barely tried.
	if concurrent && rand.OneIn(4) {
		return search.Job{Script: malloc.RaceScript(&rand), Explain: true}
	}
	// Some bugs need an old heap and some a new one, and a heap that never reuses memory soon has none.
	b.MaxRuns = [...]int64{2, 8, 32, 128, 512}[rand.Intn(5)]
	if b.First > 0 && rand.OneIn(6) {
		return search.Job{Script: malloc.CacheOverflowScript(&rand), Explain: true}
	}
	return search.Job{Batch: &b}
}

func isRace(s script.Step) bool { return s.Op == commondef.Race }

func failsInRace(r *run.Result) bool {
	steps := r.Script.Steps
	return r.Violation != nil && len(steps) > 0 && isRace(steps[len(steps)-1])
}

// withoutThreads looks briefly for a failure that one thread shows, and otherwise returns raced. A
// race makes thousands of calls, so it often meets a plain bug first, and would blame the threads.
func withoutThreads(ctx context.Context, x search.Executor, b search.Batch, raced run.Result) run.Result {
	const tries, steps, timeLimit = 12, 20_000, time.Second
	if raced.Violation.Rule == machine.RuleHang {
		return raced // each try might wait for the timeout
	}
	b.MaxRuns, b.MaxOps, b.Pause, b.Stop = 0, steps, timeLimit, timeLimit
	for range tries {
		r, err := x.Execute(ctx, search.Job{Batch: &b})
		if err != nil || r.Violation == nil || r.Violation.Rule == machine.RuleHang {
			break
		}
		if !slices.ContainsFunc(r.Script.Steps, isRace) {
			r.Tally = raced.Tally
			return r
		}
		b.First += uint64(r.Tally.Runs) * max(b.Stride, 1)
	}
	return raced
}
