package search

import (
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/script"
)

// A step that runs goroutines against each other fails only in some tries. It is first made to fail
// more often, and is tried without the steps before it.

// avoidRace looks briefly for a script with no race that always breaks the rule, and makes it the best.
// A race also runs into bugs that need none, and then tells a reader far less than a few plain steps.
func (r *reducer) avoidRace() {
	p, stop := &r.repro, time.Now().Add(r.budget/5)
	if p.newProcess || r.endsChild || !p.hasRace(r.best.Script) {
		return
	}
	for until := p.work + exploreWork/10; p.work < until && !r.outOfTime() && time.Now().Before(stop); p.work++ {
		if result, ok := r.sampleShort(shortScript); ok && p.alwaysFails(result.Script, r.outOfTime) {
			r.best = result
			return
		}
	}
}

// raiseEffort makes the races in the best script go on for longer, if it then still fails.
func (r *reducer) raiseEffort() {
	s := r.best.Script.Clone()
	s.RaiseEffort()
	if r.outOfTime() || s.Equal(r.best.Script) {
		return
	}
	if result, ok := r.repro.fails(Job{Script: s}, 8); ok {
		r.best, r.repro.tries, r.shrinker.FullEffort = result, min(r.repro.tries, 2), true
	}
}

// loneRaceTime outlasts a spell in which the system keeps two threads on one core, so that no race shows.
const loneRaceTime = 2 * time.Second

// keepRaceAlone tries each race as a script of one step, since a race seldom needs any before it, and
// reports whether one has become the best. It also serves a race that plain steps met by luck. One
// try that passes says little, so there are several, each with another seed.
func (r *reducer) keepRaceAlone() bool {
	const leastSeeds, confirmations = 4, 6
	best, least := r.best.Script, r.best.Script.Params
	least[script.Capacity] = r.shrinker.Bounds[script.Capacity].Min
	races := r.races()
	if len(best.Steps) < 2 {
		return false
	}
	until := time.Now()
	if r.repro.endsInRace(best) {
		until = until.Add(min(time.Until(r.deadline)/2, loneRaceTime))
	}
	for seed := uint64(0); seed < leastSeeds || len(races) > 0 && time.Now().Before(until); seed++ {
		for _, race := range races {
			for _, params := range slices.Compact([]script.Params{best.Params, least}) {
				if r.outOfTime() {
					return false
				}
				s := script.Script{Params: params, Steps: []script.Step{addToArg(race, script.RandomSeed, seed)}}
				if s.RaiseEffort(); !r.repro.scriptFails(s, 1) {
					continue
				}
				if result, ok := r.repro.fails(Job{Script: s}, confirmations); ok && len(result.Script.Steps) < len(best.Steps) {
					r.best, r.repro.tries, r.shrinker.FullEffort = result, 2, true
					return true
				}
			}
		}
	}
	return false
}

// races lists the step that failed, if it is a race, and then each race that the target offers,
// with two goroutines.
func (r *reducer) races() (steps []script.Step) {
	best := r.best.Script
	if last := len(best.Steps) - 1; last >= 0 && best.Steps[last].Op.HasEffort() {
		steps = append(steps, best.Steps[last])
	}
	r.repro.learnVerbs(best.Params)
	for _, v := range r.repro.verbs {
		if v.Racy && v.Op.Role() == script.Plain && v.Op.HasEffort() {
			steps = append(steps, addToArg(script.Step{Op: v.Op, Label: v.Label}, script.Goroutines, 2))
		}
	}
	return steps
}

// addToArg returns the step with n added to its argument of one kind.
func addToArg(step script.Step, kind script.ArgKind, n uint64) script.Step {
	for i := range step.Op.NumArgs() {
		if step.Op.ArgKind(i) == kind {
			step.Args[i] += n
		}
	}
	return step
}
