package clib

import (
	"context"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/malloc"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
)

// sampleMalloc is the search.Sampler for a malloc family. Each job has a new process, and so a new heap.
func sampleMalloc(ctx context.Context, x search.Executor, b search.Batch, done *run.Tally) (run.Result, error) {
	return x.Execute(ctx, chooseJob(b, done.Offered[commondef.Race]))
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
