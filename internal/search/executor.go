package search

import (
	"context"

	"github.com/allocheck/allocheck/internal/generate"
	"github.com/allocheck/allocheck/internal/generate/guide"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

// InProcess is the Executor that calls the target in this process.
type InProcess struct {
	runner *run.Runner
	swarm  generate.Swarm // kept from job to job for its buffers
	guide  guide.Guide    // likewise

	corpus     generate.Corpus // of the batches under a scheduler
	goroutines int             // that there were before the first job under a scheduler
}

// NewInProcess checks a target's description and a configuration, and returns their executor.
func NewInProcess(t machine.Target, c run.Config) (*InProcess, error) {
	runner, err := run.NewRunner(t, c)
	if err != nil {
		return nil, err
	}
	return On(runner), nil
}

// On returns an executor that makes its runs with a runner of the caller's.
func On(runner *run.Runner) *InProcess { return &InProcess{runner: runner} }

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
	o := run.Options{Explain: job.Explain, FindStale: job.FindStale, RealClock: job.RealClock, Timeout: job.Timeout, LongStep: job.LongStep, MaxSteps: job.MaxSteps, Restartable: job.Batch == nil}
	switch {
	case job.Schedules != nil:
		return x.doScheduled(ctx, job, o)
	case job.Branch != nil:
		return x.doBranch(ctx, job)
	case job.Batch != nil:
		o.Stacks, o.Teardown = true, job.Batch.Teardown
		o.Within = run.TimeLimits{All: job.Batch.Stop, Run: job.Batch.RunLimit}
		return x.runner.Do(ctx, o, func(c *run.Caller) { x.playBatch(c, job.Batch) })
	case len(job.Moves) > 0:
		return x.runner.Do(ctx, o, func(c *run.Caller) { c.Play(job.Script.Params, machine.MoveSource(job.Moves), true) })
	}
	return x.runner.Do(ctx, o, func(c *run.Caller) { c.Play(job.Script.Params, machine.StepSource(job.Script.Steps), !job.Fast) })
}
