package bridge

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/allocheck/allocheck/internal/generate/guide"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/internal/wire"
)

// PlayInput runs a fuzzer's input. drawing is the TimeLimit of a loops.Pace. For one that selects several
// runs, the result has the script of the last.
func (c *Checker) PlayInput(ctx context.Context, data []byte, drawing time.Duration, o run.Options) (run.Result, error) {
	if selection, ok := wire.Select(data); ok {
		return c.playSelection(ctx, selection, drawing, o)
	}
	params, player := wire.Decode(data, c.Spec)
	player.Pace.TimeLimit = drawing
	return c.Play(ctx, params, player, o)
}

func (c *Checker) playSelection(ctx context.Context, s wire.Selection, drawing time.Duration, o run.Options) (run.Result, error) {
	b := search.Batch{Seed: s.Seed, First: s.First, MaxRuns: s.Runs, MaxOps: c.Config.MaxOps, Only: s.Guided}
	// A fuzzer wants many inputs, so one begins no run after a small part of its time.
	b.Pause, b.Stop, b.RunLimit = drawing/8, o.Within.Run, o.Within.Run
	if s.Guided != nil {
		knowledge, r, err := c.learn(ctx)
		if r.Violation != nil || err != nil {
			return r, err
		}
		b.Knowledge = &knowledge
	}
	return c.execute(ctx, search.Job{Batch: &b, Explain: o.Explain})
}

func (c *Checker) execute(ctx context.Context, job search.Job) (run.Result, error) {
	job.Batch.Teardown = c.tally.Teardown
	r, err := search.On(c.runner).Execute(ctx, job)
	c.tally.Add(c.Spec, &r.Tally)
	return r, err
}

// learnt is what is known of the last target. It outlives a Checker, since go-fuzz's entry makes one for each input.
var learnt struct {
	sync.Mutex
	target    machine.Target
	knowledge guide.Knowledge
}

// learningTime cuts the probes of a slow target short, since a fuzzer soon takes an input for a hang.
const learningTime = 2 * time.Second

// learn reads the target's constants and bisects its behaviour. Those runs may fail too. They do not depend
// on the input, so with time for them all, it selects the same in every process of one binary.
func (c *Checker) learn(ctx context.Context) (k guide.Knowledge, r run.Result, err error) {
	learnt.Lock()
	defer learnt.Unlock()
	if reflect.ValueOf(c.target).Comparable() && learnt.target == c.target {
		return learnt.knowledge, r, nil
	}
	b := search.Batch{Knowledge: &k, Only: &guide.Run{Family: guide.Probes}, Repeatable: true, Stop: learningTime, RunLimit: learningTime}
	if r, err = c.execute(ctx, search.Job{Batch: &b}); r.Violation == nil && err == nil {
		k.Schedule = guide.Schedule{}
		learnt.target, learnt.knowledge = c.target, k
	}
	return k, r, err
}
