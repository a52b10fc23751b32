// Package shrink takes a script and a predicate, and returns a simpler script for which the
// predicate holds. It does so by a list of named passes, each of which edits the best script so far.
//
// It knows nothing of machines or clocks, or of failures that come and go: the predicate decides
// whether a script fails.
package shrink

import (
	"cmp"
	"slices"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/script"
)

// A Case is a script as it ran: without the steps that did nothing or came after the failure, and
// with the teardown that the failure needed.
type Case struct {
	Script script.Script
	Given  int // the steps before the teardown
}

// A Shrinker shrinks the cases of one failure. It tries no script twice, until Forget.
type Shrinker struct {
	// Fails is the predicate. It reports whether a script fails, and returns the case that it made.
	// To save work, it may report false for a case that is no simpler than the best so far.
	Fails func(script.Script) (Case, bool)
	// Stop reports that there should be no more tries.
	Stop func() bool
	// Bounds are what the constructor's arguments stay within.
	Bounds script.Bounds
	// FullEffort holds every argument at its script.Arg.Effort or above. Such tries are slow, and
	// one that passes says little, so the only lower numbers that are then tried are 0, 1 and 2.
	FullEffort bool

	best         Case
	withTeardown bool // the pass in hand edits the teardown too
	tried        map[uint64]struct{}
}

// Minimise runs the stages until none helps. After any gain it starts again from the cheapest.
func (s *Shrinker) Minimise(c Case) Case {
	for stage := 0; stage < len(stages) && !s.Stop(); {
		before := c
		if c = s.Apply(c, stages[stage]...); Compare(c, before) < 0 {
			stage = 0
		} else {
			stage++
		}
	}
	return c
}

// Apply runs each pass on the given steps, which leaves the teardown to the predicate, and then on
// the script with its teardown.
func (s *Shrinker) Apply(c Case, passes ...Pass) Case {
	s.best = c
	for _, pass := range passes {
		s.withTeardown = false
		pass.run(s)
		if s.withTeardown = s.best.Given < len(s.best.Script.Steps) && !pass.givenOnly; s.withTeardown {
			pass.run(s)
		}
	}
	return s.best
}

// Forget lets every script be tried again, for when the predicate has changed.
func (s *Shrinker) Forget() { s.tried = nil }

// try keeps c if it fails and is simpler than the best, and reports whether it did.
func (s *Shrinker) try(c script.Script) bool {
	if s.Stop() {
		return false
	}
	c.Params = s.Bounds.Clamp(c.Params)
	if s.FullEffort {
		c.RaiseEffort()
	}
	digest := fingerprint(c)
	if _, seen := s.tried[digest]; seen {
		return false
	}
	if s.tried == nil {
		s.tried = map[uint64]struct{}{}
	}
	s.tried[digest] = struct{}{}
	made, fails := s.Fails(c)
	if !fails || Compare(made, s.best) >= 0 {
		return false
	}
	s.best = made
	return true
}

// steps returns the steps that the pass in hand edits, which it must not change in place.
func (s *Shrinker) steps() []script.Step {
	if s.withTeardown {
		return s.best.Script.Steps
	}
	return s.best.Script.Steps[:s.best.Given]
}

// draft returns a copy of the best script to edit.
func (s *Shrinker) draft() script.Script {
	return script.Script{Params: s.best.Script.Params, Steps: slices.Clone(s.steps())}
}

// fingerprint is the same for scripts that differ only in their names, or in steps on no name: most
// cuts of a long, regular script come to the same.
func fingerprint(c script.Script) uint64 {
	var sum uint64
	add := func(values ...uint64) {
		for _, v := range values {
			sum = rng.Hash(sum ^ v)
		}
	}
	add(c.Params[:]...)
	for _, step := range c.Renumbered().Steps {
		if step.Op.Role() == script.Uses && step.Name == 0 {
			continue
		}
		add(uint64(step.Goroutine)<<40 | uint64(step.Op)<<32 | uint64(step.Name))
		add(step.Args[:step.Op.NumArgs()]...)
		for _, letter := range []byte(step.Label) {
			add(uint64(letter))
		}
	}
	return sum
}

// Compare orders cases by how easy they are to read: fewer steps, fewer that overlap, plainer steps, a smaller
// instance, smaller numbers.
func Compare(a, b Case) int {
	x, y := a.Script, b.Script
	if c := cmp.Or(cmp.Compare(length(x), length(y)), cmp.Compare(countLoops(x), countLoops(y))); c != 0 {
		return c
	}
	return cmp.Or(
		cmp.Compare(countOverlapping(x), countOverlapping(y)),
		cmp.Compare(countArgs(x), countArgs(y)),
		slices.Compare(x.Params[:], y.Params[:]),
		cmp.Compare(countElaborate(x), countElaborate(y)),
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

// countElaborate counts the steps that have a simpler form.
func countElaborate(s script.Script) int {
	n := 0
	for _, step := range s.Steps {
		if step.Op.Info().Simpler != 0 {
			n++
		}
	}
	return n
}
