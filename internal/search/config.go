package search

import (
	"context"
	"errors"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

// The defaults of a Config.
const (
	DefaultBudget       = time.Second
	DefaultShrinkBudget = 5 * time.Second
	DefaultPreemptions  = 2 // few bugs need more (Musuvathi and Qadeer, PLDI 2007)
)

// A Config says how to check a target. A zero field takes its default.
type Config struct {
	Seed         uint64
	Budget       time.Duration // by default there is none with MaxOps or Exhaustive
	ShrinkBudget time.Duration // negative for no shrinking
	StepTimeout  time.Duration
	MaxOps       int64
	Ignore       []machine.Rule
	Parallel     int
	Exhaustive   int // the length of script to enumerate, in place of sampling
	Preemptions  int // with that and Interleave, the most in a schedule
	Interleave   *Interleave

	Bubble     func(func())             // as in machine.Env
	TestFailed func() bool              // as in run.Config
	Spawn      func() (Executor, error) // by default an InProcess
	Sample     Sampler                  // by default each batch is executed as it is
	Progress   func(ops int64)          // gets the steps made since its last call, from any goroutine
	Found      func(*Failure)           // gets a failure as it was found, before it is shrunk
}

// A Sampler runs one batch of a search, or other jobs in its place. done is what the same executor
// has reached so far. Several goroutines may call it at once, each with an executor of its own.
type Sampler func(ctx context.Context, x Executor, b Batch, done *run.Tally) (run.Result, error)

// Run returns the part of c that a runner needs.
func (c *Config) Run() run.Config {
	return run.Config{StepTimeout: c.StepTimeout, Ignore: c.Ignore, Bubble: c.Bubble, TestFailed: c.TestFailed}
}

// Prepare checks a target and a configuration before anything runs.
func Prepare(t machine.Target, c Config) (machine.Spec, error) {
	return machine.SpecOf(t, c.Ignore)
}

func (c *Config) executor(t machine.Target) (Executor, error) {
	if c.Spawn != nil {
		return c.Spawn()
	}
	return NewInProcess(t, c.Run())
}

func (c *Config) executors(t machine.Target, n int) ([]Executor, error) {
	var all []Executor
	for range n {
		x, err := c.executor(t)
		if err != nil {
			for _, x := range all {
				err = errors.Join(err, x.Close())
			}
			return nil, err
		}
		all = append(all, x)
	}
	return all, nil
}
