package engine

import (
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/script"
)

// The passes for steps that run goroutines, which fail by chance.

// costly reports whether a script has a step that runs goroutines, and so may not repeat.
func (s *shrinker) costly(c script.Script) bool {
	return s.has(c, func(v *Verb) bool { return v.Costly })
}

// has reports whether a script has a step of such a verb.
func (s *shrinker) has(c script.Script, such func(*Verb) bool) bool {
	if s.rule != RuleHang { // that run may hang too, and few are allowed
		s.learnVerbs(c.Params)
	}
	return slices.ContainsFunc(s.verbs, func(v Verb) bool {
		return such(&v) && slices.ContainsFunc(c.Steps, func(step script.Step) bool { return step.Op == v.Op })
	})
}

// learnVerbs asks an instance for its verbs, once.
func (s *shrinker) learnVerbs(p script.Params) {
	if s.verbs == nil {
		s.verbs = []Verb{}
		s.fails(Job{Script: script.Script{Params: p}, Explain: true}, 1)
	}
}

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
	if s.spent() || c.Equal(s.best.Script) {
		return
	}
	if r, ok := s.fails(Job{Script: c}, 8); ok {
		s.best, s.retries, s.raised = r, min(s.retries, 2), true
	}
}

// loneRacePatience outlasts a spell in which the system keeps two threads on one core, so that no
// race shows.
const loneRacePatience = 2 * time.Second

// raceAlone tries each step that runs goroutines without any before it, which a race seldom needs,
// and reports whether one breaks the same rule. It also serves a race that plain steps met by luck.
// One try that passes says little, so there are several, each with other dice.
func (s *shrinker) raceAlone() bool {
	const rounds, confirmations = 4, 6
	best, least := s.best.Script, s.best.Script.Params
	least[script.Capacity] = s.spec.Params[script.Capacity].Min
	steps := s.loneRaces()
	if len(best.Steps) < 2 {
		return false
	}
	until := time.Now()
	if s.endsInRace(best) {
		until = until.Add(min(time.Until(s.deadline)/2, loneRacePatience))
	}
	for round := uint64(0); round < rounds || len(steps) > 0 && time.Now().Before(until); round++ {
		for _, step := range steps {
			step.Args[step.Op.NumArgs()-1] += round
			for _, params := range slices.Compact([]script.Params{best.Params, least}) {
				if s.spent() {
					return false
				}
				job := Job{Script: script.Script{Params: params, Steps: []script.Step{step}}}
				fullEffort(job.Script)
				if _, ok := s.fails(job, 1); !ok {
					continue
				}
				if r, ok := s.fails(job, confirmations); ok && len(r.Script.Steps) < len(best.Steps) {
					s.best, s.retries, s.raised = r, 2, true
					return true
				}
			}
		}
	}
	return false
}

// loneRaces lists the step that failed, if it is a race, and the least race of each kind.
func (s *shrinker) loneRaces() (steps []script.Step) {
	const racers = 2
	best := s.best.Script
	if last := len(best.Steps) - 1; last >= 0 && hasEffort(best.Steps[last].Op) {
		steps = append(steps, best.Steps[last])
	}
	s.learnVerbs(best.Params)
	for _, v := range s.verbs {
		if v.Costly && v.Op.Role() == script.Plain && hasEffort(v.Op) {
			steps = append(steps, script.Step{Op: v.Op, Label: v.Label, Args: [script.MaxArgs]uint64{racers}})
		}
	}
	return steps
}
