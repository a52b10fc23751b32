package engine

import (
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// The passes for steps that run goroutines, which fail by chance.

// costly reports whether a script has a step that runs goroutines, and so may not repeat.
func (s *shrinker) costly(c script.Script) bool {
	if s.rule != RuleHang { // that run may hang too, and few are allowed
		s.learnVerbs(c.Params)
	}
	return slices.ContainsFunc(s.verbs, func(v Verb) bool {
		return v.Costly && slices.ContainsFunc(c.Steps, func(step script.Step) bool { return step.Op == v.Op })
	})
}

// learnVerbs asks an instance for its verbs, once.
func (s *shrinker) learnVerbs(p script.Params) {
	if s.verbs == nil {
		s.verbs = []Verb{}
		s.fails(Job{Script: script.Script{Params: p}, Explain: true}, 1)
	}
}

func isChancy(step script.Step) bool { return step.Op.Shape().Chancy }

func hasEffort(op script.Op) bool { return op.Shape().Effort != [script.MaxArgs]uint64{} }

// fullEffort raises every effort in c.
func fullEffort(c script.Script) {
	for i := range c.Steps {
		for arg, effort := range c.Steps[i].Op.Shape().Effort {
			c.Steps[i].Args[arg] = max(c.Steps[i].Args[arg], effort)
		}
	}
}

// raiseEffort makes the steps that run goroutines try for longer, so that they fail more surely.
func (s *shrinker) raiseEffort() {
	c := s.best.Script.Clone()
	fullEffort(c)
	if s.rule == RuleHang || s.spent() || c.Equal(s.best.Script) {
		return
	}
	if r, ok := s.fails(Job{Script: c}, 8); ok {
		s.best, s.retries, s.raised = r, min(s.retries, 2), true
	}
}

// raceAlone tries the step that failed without any before it, which a race seldom needs. One try that
// passes says little, so it has several, each with other dice.
func (s *shrinker) raceAlone() {
	const tries = 6
	c := s.best.Script
	if !s.raised || len(c.Steps) < 2 || !hasEffort(c.Steps[len(c.Steps)-1].Op) {
		return
	}
	for try := 0; try < tries && len(s.best.Script.Steps) > 1; try++ {
		step := c.Steps[len(c.Steps)-1]
		step.Args[step.Op.NumArgs()-1] += uint64(try)
		s.attempt(script.Script{Params: c.Params, Steps: []script.Step{step}})
	}
}

// adoptRace is for a failure that plain steps met by luck. It tries each step that runs goroutines
// on its own, and reports whether one breaks the same rule.
func (s *shrinker) adoptRace() bool {
	if s.costly(s.best.Script) {
		return false
	}
	least := s.best.Script.Params
	least[script.Capacity] = s.spec.Params[script.Capacity].Min
	for _, v := range slices.Clone(s.verbs) {
		for _, params := range slices.Compact([]script.Params{s.best.Script.Params, least}) {
			if !v.Costly || v.Op.Role() != script.Plain || !hasEffort(v.Op) || s.spent() {
				break
			}
			c := script.Script{Params: params, Steps: []script.Step{{Op: v.Op, Label: v.Label, Args: [script.MaxArgs]uint64{2}}}}
			fullEffort(c)
			if r, ok := s.fails(Job{Script: c}, 2); ok {
				s.best, s.retries, s.raised = r, 2, true
				return true
			}
		}
	}
	return false
}
