package search

import (
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

// preferReliable shrinks again, from a script that always fails, where chance may have misled the
// first attempt: the failure was taken for one that comes and goes, or f's script seldom shows it.
// first is where that attempt began. It returns f unless it does better.
func (r *reducer) preferReliable(f *Failure, first run.Result) *Failure {
	p := &r.repro
	if p.tries == 1 && !f.seldomReplays() || p.newProcess || p.rule == machine.RuleCrash || p.endsInRace(f.Script) {
		return f
	}
	if p.tries == 1 && time.Until(r.deadline) < r.budget/2 { // the budget went on scripts that had failed by luck
		r.deadline = time.Now().Add(r.budget / 2)
	}
	before := *r
	if !r.findReliable(first, f.seldomReplays()) {
		return f
	}
	p.tries, p.confirmAll, r.shrinker.FullEffort = 1, true, false
	r.shrinker.Forget()
	r.shrink()
	if g := p.measure(&r.best); g.mostlyReplays() && (f.seldomReplays() || len(g.Script.Steps) <= len(f.Script.Steps)) {
		return g
	}
	*r = before
	return f
}

// findReliable makes the best script one that fails every time, if it can: the best so far, the
// first, or with sample set a new one.
func (r *reducer) findReliable(first run.Result, sample bool) bool {
	p := &r.repro
	for _, known := range []run.Result{r.best, first} {
		if p.alwaysFails(known.Script, r.outOfTime) {
			r.best = known
			return true
		}
	}
	for until := p.work + exploreWork; sample && p.work < until && !r.outOfTime(); p.work++ {
		if result, ok := r.sampleShort(shortScript); ok && p.alwaysFails(result.Script, r.outOfTime) {
			r.best = result
			return true
		}
	}
	return false
}
