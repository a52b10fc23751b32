package clib

import (
	"context"

	"github.com/allocheck/allocheck/internal/kinds/malloc"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
)

// A mallocExecutor drops the hangs and crashes that come only from the size of a request. A library
// that has reserved gigabytes may grant them and fill them, as debugging ones do.
type mallocExecutor struct{ search.Executor }

func (x mallocExecutor) Execute(ctx context.Context, job search.Job) (run.Result, error) {
	r, err := x.Executor.Execute(ctx, job)
	overLimit := r.OutOfMemory || r.Violation != nil && r.Violation.Rule == machine.RuleHang
	if steps := r.Script.Steps; overLimit && len(steps) > 0 && malloc.SlowToFill(steps[len(steps)-1]) {
		return run.Result{Tally: r.Tally}, err
	}
	return r, err
}
