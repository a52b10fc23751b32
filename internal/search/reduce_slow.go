package search

import (
	"cmp"
	"time"

	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/shrink"
)

// A hang, or running out of memory, takes as long to show as its limit allows. So it is shrunk under
// tighter limits, and the result is confirmed under the true ones.

const (
	// smallMemory is more than a run has live, so a correct target stays within it.
	smallMemory = 96 << 20
	// A correct target may pass these, on a busy machine or with a large instance.
	tightTimeout = 30 * time.Millisecond
	tightMemory  = 24 << 20
)

func (r *reducer) reduceSlow(found *Finding, c Config) *Failure {
	p, isolated := &r.repro, c.Spawn != nil
	if found.OutOfMemory {
		p.limits.Memory = smallMemory
	} else {
		p.limits.Timeout = min(cmp.Or(c.StepTimeout, run.DefaultStepTimeout), shortTimeout)
	}
	r.includeEarlierRuns(found)
	f := newFailure(&found.Result)
	f.Replays, f.Replayed = r.calibrate(1)
	if !isolated {
		p.maxHangs, p.hangs = mostHangs, 0
	}
	if !isolated || !r.shrinkUnderTightLimits() {
		p.newProcess = p.newProcess || found.OutOfMemory
		r.apply(shrink.KeepLast)
		r.shrink()
	}
	p.limits = Limits{}
	if r.best.Script.Equal(found.Script) {
		return f
	}
	job := Job{Script: r.best.Script.Renumbered(), Explain: true}
	for try, start := 1, time.Now(); try <= max(replays, p.tries) && time.Since(start) < time.Second && p.ctx.Err() == nil; try++ {
		if result, ok := p.fails(job, 1); ok {
			f = newFailure(&result)
			f.Replays, f.Replayed = try, 1
			break
		}
	}
	return f
}

// shrinkUnderTightLimits is quick, but its limits may fake the failure. If the result does not fail
// under the looser ones, it takes it back and reports false.
func (r *reducer) shrinkUnderTightLimits() bool {
	p := &r.repro
	before, limits, deadline := r.best, p.limits, r.deadline
	p.limits = Limits{Timeout: min(limits.Timeout, tightTimeout), Memory: min(limits.Memory, tightMemory)}
	r.deadline = time.Now().Add(time.Until(deadline) * 3 / 4)
	r.apply(shrink.KeepLast)
	r.shorten()
	r.minimise()
	p.limits, r.deadline = limits, deadline
	p.executor.Restart()
	if p.failsAgain(r.best.Script, p.tries) {
		return true
	}
	r.best = before
	r.shrinker.Forget()
	return false
}

// shorten looks for fewer steps and nothing else. It gives up each run before it is as long as the
// best, so it waits for a failure only when that is a gain.
func (r *reducer) shorten() {
	r.apply(shrink.DropStretches, shrink.DropOps, shrink.DropNames)
	r.repro.learnVerbs(r.best.Script.Params)
	if !r.canExplore() {
		return
	}
	for {
		if r.repro.limits.MaxSteps = len(r.best.Script.Steps) - 1; !r.explore() {
			break
		}
		r.apply(shrink.DropStretches)
	}
	r.repro.limits.MaxSteps = 0
}
