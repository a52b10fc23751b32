package search

import (
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// addRareSteps is for a failure that comes and goes with no step to blame. The collector also runs unasked, and
// a script that asks for it would always fail. It reports whether it has made such a script the best.
func (r *reducer) addRareSteps() bool {
	p, steps := &r.repro, r.best.Script.Steps
	if p.newProcess || p.hasFlakyStep(r.best.Script) {
		return false
	}
	verb := slices.IndexFunc(p.verbs, func(v machine.Verb) bool { return v.Rare })
	for parts := 4; verb >= 0 && parts <= 64 && !r.outOfTime(); parts *= 4 {
		s := script.Script{Params: r.best.Script.Params}
		for part := range slices.Chunk(steps, len(steps)/parts+1) {
			s.Steps = append(append(s.Steps, script.Step{Op: p.verbs[verb].Op}), part...)
		}
		if result, ok := p.fails(Job{Script: s}, 1); ok && p.alwaysFails(result.Script, r.outOfTime) {
			r.best, p.tries = result, 1
			return true
		}
	}
	return false
}
