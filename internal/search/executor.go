package search

import (
	"context"
	"time"

	"github.com/allocheck/allocheck/internal/generate"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

// InProcess is the Executor that calls the target in this process.
type InProcess struct {
	runner *run.Runner
	swarm  generate.Swarm // kept from job to job for its buffers
}

// NewInProcess checks a target's description and a configuration, and returns their executor.
func NewInProcess(t machine.Target, c run.Config) (*InProcess, error) {
	runner, err := run.NewRunner(t, c)
	if err != nil {
		return nil, err
	}
	return &InProcess{runner: runner}, nil
}

// Spec returns the target's Spec.
func (x *InProcess) Spec() *machine.Spec { return x.runner.Spec() }

// Restart reports false, since there is no other process to go on in.
func (x *InProcess) Restart() bool { return false }

// Close leaves the executor's buffers to another.
func (x *InProcess) Close() error {
	x.runner.Close()
	return nil
}

// Execute runs a job.
func (x *InProcess) Execute(ctx context.Context, job Job) (run.Result, error) {
	defer x.CloseFailed()
	return x.Do(ctx, job)
}

// CloseFailed is that of run.Runner.
func (x *InProcess) CloseFailed() bool { return x.runner.CloseFailed() }

// Do is Execute, but leaves an instance that has failed open until CloseFailed.
func (x *InProcess) Do(ctx context.Context, job Job) (run.Result, error) {
	o := run.Options{Explain: job.Explain, Timeout: job.Timeout, MaxSteps: job.MaxSteps, Restartable: job.Batch == nil}
	switch {
	case job.Branch != nil:
		return x.doBranch(ctx, job)
	case job.Batch != nil:
		o.Stacks, o.StopAfter = true, job.Batch.Stop
		return x.runner.Do(ctx, o, func(c *run.Caller) { x.sample(c, job.Batch) })
	case len(job.Moves) > 0:
		return x.runner.Do(ctx, o, func(c *run.Caller) { c.Play(job.Script.Params, machine.MoveSource(job.Moves), true) })
	}
	return x.runner.Do(ctx, o, run.Script(job.Script))
}

// sample plays the runs of a batch.
func (x *InProcess) sample(c *run.Caller, b *Batch) {
	start, done := time.Now(), c.Tally()
	for next := (generate.Run{Seed: b.Seed, Index: b.First, MaxLength: b.MaxLength}); ; next.Index += max(b.Stride, 1) {
		if b.MaxOps > 0 {
			next.MaxOps = b.MaxOps - done.Ops
		}
		params, thorough := x.swarm.Begin(&x.Spec().Params, next)
		if !c.Play(params, &x.swarm, thorough) || c.Stopped() ||
			b.MaxRuns > 0 && done.Runs >= b.MaxRuns ||
			b.MaxOps > 0 && done.Ops >= b.MaxOps ||
			b.Pause > 0 && time.Since(start) >= b.Pause {
			return
		}
	}
}
