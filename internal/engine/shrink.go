package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/script"
)

// A shrinker looks for a simpler script that breaks the same rule.
//
// Its passes edit the best script so far and run the result. What it keeps is what the run made:
// without the steps that did nothing or came after the failure, and with those that wound it down.
type shrinker struct {
	ctx      context.Context
	executor Executor
	spec     Spec
	rand     Rand
	rule     Rule
	deadline time.Time

	retries       int           // how often a script is run before it counts as passing
	timeout       time.Duration // for a step, if not the configured one
	memory        uint64        // the cap for a child, if not the configured one
	maxSteps      int           // as in a Job
	successesLeft int           // if positive, how many more failing runs it may make
	exhausted     bool
	raised        bool // the efforts have been raised, and stay so
	wary          bool // every gain is confirmed
	fresh         bool // every run gets a new process

	best  Result
	whole bool // edit the winding down too, and do not leave it to the machine
	verbs []Verb
	tried map[uint64]struct{}
	work  int64 // steps made in tries, and a few more for each try
}

// workPerStep is about what an everyday step costs, in the units of Env.Spend.
const workPerStep = 512

func (s *shrinker) spent() bool {
	return s.exhausted || s.ctx.Err() != nil || time.Now().After(s.deadline)
}

// fails runs a job until it breaks the rule, at most tries times.
func (s *shrinker) fails(job Job, tries int) (Result, bool) {
	job.Timeout, job.Memory, job.MaxSteps = s.timeout, s.memory, s.maxSteps
	for range tries {
		if s.fresh {
			s.executor.Restart()
		}
		r, err := s.executor.Execute(s.ctx, job)
		s.work += r.Tally.Ops + 8*r.Tally.Runs + min(r.Tally.Work/workPerStep, 8*r.Tally.Ops)
		if r.Verbs != nil {
			s.verbs = r.Verbs
		}
		if err != nil || r.Violation == nil {
			continue
		}
		if r.Violation.Rule == RuleHang {
			s.noteHang()
		}
		if r.Violation.Rule == s.rule {
			return r, true
		}
	}
	return Result{}, false
}

// noteHang counts a try that hung. One that does so on the way to another rule costs a whole
// timeout, so later tries get a short one.
func (s *shrinker) noteHang() {
	if s.rule != RuleHang && s.timeout == 0 {
		s.timeout, s.successesLeft = hangShrinkLimit, mostHangs
	}
	if s.successesLeft--; s.successesLeft == 0 {
		s.exhausted = true
	}
}

// try runs a job, and keeps the result if it fails and is simpler than the best.
func (s *shrinker) try(job Job) bool {
	if s.spent() {
		return false
	}
	r, ok := s.fails(job, s.retries)
	if !ok || compareResults(&r, &s.best) >= 0 {
		return false
	}
	if (s.wary || s.retries > 1 || s.chancy(r.Script)) && !s.confirmed(r.Script) {
		return false
	}
	s.best = r
	return true
}

// fingerprint is the same for scripts that differ only in their names, or in steps on no name: most
// cuts of a long, regular script come to the same.
func fingerprint(c script.Script) uint64 {
	var sum uint64
	mix := func(values ...uint64) {
		for _, v := range values {
			r := Rand{sum ^ v}
			sum = r.Uint64()
		}
	}
	mix(c.Params[:]...)
	for _, step := range c.Renumbered().Steps {
		if step.Op.Role() == script.Uses && step.Name == 0 {
			continue
		}
		mix(uint64(step.Op)<<32 | uint64(step.Name))
		mix(step.Args[:step.Op.NumArgs()]...)
		for _, letter := range []byte(step.Label) {
			mix(uint64(letter))
		}
	}
	return sum
}

// attempt tries a script, unless it has been tried before.
func (s *shrinker) attempt(c script.Script) bool {
	if s.spent() {
		return false
	}
	c.Params = s.spec.Clamp(c.Params)
	if s.raised {
		fullEffort(c)
	}
	digest := fingerprint(c)
	if _, seen := s.tried[digest]; seen {
		return false
	}
	if s.tried == nil {
		s.tried = map[uint64]struct{}{}
	}
	s.tried[digest] = struct{}{}
	return s.try(Job{Script: c})
}

// steps returns the steps that the passes edit, which they must not change in place.
func (s *shrinker) steps() []script.Step {
	if s.whole {
		return s.best.Script.Steps
	}
	return s.best.Script.Steps[:s.best.Given]
}

// draft returns a copy of the best script to edit.
func (s *shrinker) draft() script.Script {
	return script.Script{Params: s.best.Script.Params, Steps: slices.Clone(s.steps())}
}

// compareResults orders results by how easy they are to read: fewer steps, plainer steps, a
// smaller instance, smaller numbers.
func compareResults(a, b *Result) int {
	x, y := a.Script, b.Script
	if c := cmp.Compare(len(x.Steps), len(y.Steps)); c != 0 {
		return c
	}
	return cmp.Or(
		cmp.Compare(countArgs(x), countArgs(y)),
		slices.Compare(x.Params[:], y.Params[:]),
		slices.CompareFunc(x.Steps, y.Steps, func(p, q script.Step) int {
			return cmp.Or(cmp.Compare(p.Op, q.Op), slices.Compare(p.Args[:], q.Args[:]))
		}),
		cmp.Compare(a.Given, b.Given),
	)
}

func countArgs(s script.Script) int {
	n := 0
	for _, step := range s.Steps {
		n += step.Op.NumArgs()
	}
	return n
}

// shrink runs the passes until none helps.
func (s *shrinker) shrink() {
	if s.rule != RuleHang && (s.retries > 4 || s.costly(s.best.Script)) && !s.raceAlone() {
		s.raiseEffort()
	}
	s.settle()
	for s.rule != RuleHang && s.retries == 1 && !s.fresh && !s.costly(s.best.Script) && s.explore() {
		s.settle()
	}
}

// settle runs the systematic passes to a standstill, the cheap ones first.
func (s *shrinker) settle() {
	for !s.spent() {
		if !s.both(s.dropPeriodic, s.dropRuns, s.dropKinds, s.dropNames, s.lowerTogether) && !s.both(s.lowerEach, s.simplifyOps) && !s.both(s.merge, s.dropWithCapacity) {
			return
		}
	}
}

// both runs passes on the script with and without its winding down, and reports whether any helped.
func (s *shrinker) both(passes ...func()) bool {
	before := s.best
	for _, pass := range passes {
		s.whole = false
		pass()
		if s.whole = s.best.Given < len(s.best.Script.Steps); s.whole {
			pass()
		}
	}
	s.whole = false
	return compareResults(&s.best, &before) < 0
}
