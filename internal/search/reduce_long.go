package search

import (
	"time"

	"github.com/allocheck/allocheck/internal/shrink"
)

// A step that repeats earlier ones thousands of times leaves the budget only a few tries. So it is shrunk
// in haste, with a share of its repeats, and the result is confirmed with them all.

// The second is for a failure that the first misses, or mistakes for something that passes in the end.
var hastes = [...]uint64{64, 8}

func (r *reducer) shrinkLongStep() {
	if !r.repro.hasSlowStep(r.best.Script) || r.repro.hasFlakyStep(r.best.Script) {
		return
	}
	// A step of the teardown may not come again once the steps before it change, so it is shrunk with them.
	r.best.Given = len(r.best.Script.Steps)
	for _, haste := range hastes {
		if r.shrinkInHaste(haste) {
			break
		}
	}
	r.apply(shrink.KeepLast) // of the tries in full, those with few steps to repeat are the quickest
}

// shrinkInHaste reports whether it has made the best script simpler.
func (r *reducer) shrinkInHaste(haste uint64) bool {
	p, before, deadline := &r.repro, r.best, r.deadline
	p.limits.LongStep.Haste, r.deadline = haste, time.Now().Add(time.Until(deadline)/2)
	if !r.outOfTime() && p.scriptFails(before.Script, 2) {
		r.apply(shrink.DropOps, shrink.KeepLast)
		r.minimise()
	}
	guess := r.best.Script
	p.limits.LongStep.Haste, r.deadline, r.best = 0, deadline, before
	r.shrinker.Forget()
	return !guess.Equal(before.Script) && r.try(Job{Script: guess})
}
