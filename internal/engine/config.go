package engine

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// The defaults of a Config.
const (
	DefaultBudget       = time.Second
	DefaultShrinkBudget = 5 * time.Second
	DefaultStepTimeout  = 5 * time.Second
)

// A Config says how to check a target. A zero field takes its default.
type Config struct {
	Seed         uint64
	Budget       time.Duration // by default there is none with MaxOps or Exhaustive
	ShrinkBudget time.Duration // negative for no shrinking
	StepTimeout  time.Duration
	MaxOps       int64
	Ignore       []Rule
	Parallel     int
	Exhaustive   int // the length of script to enumerate, in place of sampling

	Bubble   func(func())             // see Env
	Spawn    func() (Executor, error) // by default a Runner
	Progress func(ops int64)          // gets the steps made since its last call, from any goroutine
}

func (c *Config) stepTimeout() time.Duration { return cmp.Or(c.StepTimeout, DefaultStepTimeout) }

func (c *Config) executor(t Target) (Executor, error) {
	if c.Spawn != nil {
		return c.Spawn()
	}
	return NewRunner(t, *c)
}

// Prepare checks a target and a configuration before anything runs.
func Prepare(t Target, c Config) (Spec, error) {
	if t == nil {
		return Spec{}, errors.New("the Target is the zero value: make one with ForHeap, ForRanges or ForQueue")
	}
	spec, err := t.Spec()
	if err != nil {
		return Spec{}, err
	}
	if len(spec.Marks) == 0 || len(spec.Marks) > MaxMarks {
		return Spec{}, fmt.Errorf("a target has 1 to %d marks, not %d", MaxMarks, len(spec.Marks))
	}
	return spec, checkRules(c.Ignore)
}
