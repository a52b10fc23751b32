package clib

import (
	"context"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// A mallocExecutor runs jobs on a heap that only a new process can renew.
type mallocExecutor struct {
	search.Executor
	concurrent bool // a run has offered races
}

// allot decides what one process of a search does with its life.
func (x *mallocExecutor) allot(b search.Batch) search.Job {
	dice := rng.New(b.Seed, ^b.First)
	// Runs are dear here, and the few that draw a race would leave threads barely tried.
	if x.concurrent && dice.OneIn(4) {
		const rounds = 16
		race := script.Step{Op: commondef.Race, Args: [script.MaxArgs]uint64{2 + dice.Below(3), rounds, dice.Below(1 << 20)}}
		return search.Job{Script: script.Script{Steps: []script.Step{race}}, Explain: true}
	}
	// Some bugs need an old heap and some a new one, and a heap that never reuses memory soon has none.
	b.MaxRuns = [...]int64{2, 8, 32, 128, 512}[dice.Intn(5)]
	if b.First > 0 && dice.OneIn(6) {
		return search.Job{Script: floodCaches(&dice), Explain: true}
	}
	return search.Job{Batch: &b}
}

// floodCaches takes and frees a burst of blocks at each size of a row. A malloc caches some freed
// blocks of each class, so only a burst reaches the lists behind, which the next class may share.
func floodCaches(dice *rng.Rand) (s script.Script) {
	const sizes = 64
	burst := [...]int{10, 18, 34, 66}[dice.Intn(4)]
	stride := [...]uint64{8, 16, 16, 128}[dice.Intn(4)]
	falling := dice.OneIn(2)
	for i := range uint64(sizes) {
		size, first := (i+1)*stride, script.Name(len(s.Steps)/2+1)
		if falling {
			size = (sizes - i) * stride
		}
		for _, step := range []script.Step{{Op: blockdef.Alloc, Args: [script.MaxArgs]uint64{size}}, {Op: blockdef.Free}} {
			for step.Name = first; step.Name < first+script.Name(burst); step.Name++ {
				s.Steps = append(s.Steps, step)
			}
		}
	}
	return s
}

func (x *mallocExecutor) Execute(ctx context.Context, job search.Job) (run.Result, error) {
	if job.Batch == nil || job.Batch.MaxRuns != 0 {
		return x.execute(ctx, job)
	}
	r, err := x.execute(ctx, x.allot(*job.Batch))
	if err == nil && failsInRace(&r) {
		return x.withoutThreads(ctx, *job.Batch, r), nil
	}
	return r, err
}

func failsInRace(r *run.Result) bool {
	steps := r.Script.Steps
	return r.Violation != nil && len(steps) > 0 && steps[len(steps)-1].Op == commondef.Race
}

// withoutThreads looks briefly for a failure that one thread shows, and otherwise returns raced. A
// race makes thousands of calls, so it often meets a plain bug first, and would blame the threads.
func (x *mallocExecutor) withoutThreads(ctx context.Context, b search.Batch, raced run.Result) run.Result {
	const tries, steps, patience = 12, 20_000, time.Second
	if raced.Violation.Rule == machine.RuleHang {
		return raced // each try might wait for the timeout
	}
	b.MaxRuns, b.MaxOps, b.Pause, b.Stop = 0, steps, patience, patience
	for range tries {
		r, err := x.execute(ctx, search.Job{Batch: &b})
		if err != nil || r.Violation == nil || r.Violation.Rule == machine.RuleHang {
			break
		}
		if !slices.ContainsFunc(r.Script.Steps, func(s script.Step) bool { return s.Op == commondef.Race }) {
			r.Tally = raced.Tally
			return r
		}
		b.First += uint64(r.Tally.Runs) * max(b.Stride, 1)
	}
	return raced
}

func (x *mallocExecutor) execute(ctx context.Context, job search.Job) (run.Result, error) {
	r, err := x.Executor.Execute(ctx, job)
	x.concurrent = x.concurrent || r.Tally.Offered[commondef.Race]
	// A library that has reserved gigabytes may grant them and fill them, as debugging ones do.
	slow := r.OutOfMemory || r.Violation != nil && r.Violation.Rule == machine.RuleHang
	if steps := r.Script.Steps; slow && len(steps) > 0 && isRisky(total(steps[len(steps)-1])) {
		return run.Result{Tally: r.Tally}, err
	}
	return r, err
}
