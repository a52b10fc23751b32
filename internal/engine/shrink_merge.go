package engine

import (
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// The passes that get past a script from which no single step can go.

// merge makes one step of two.
func (s *shrinker) merge() {
	const reach = 6 // how far apart two steps may stand
	if len(s.steps()) > 4*longScript {
		return
	}
	for i, misses := 0, 0; i < len(s.steps()) && !s.spent() && (misses < 24 || len(s.steps()) <= longScript); i++ {
		misses++
		for j := i + 1; j < len(s.steps()) && (j <= i+1 || j <= i+reach && len(s.steps()) <= longScript); j++ {
			if s.mergePair(i, j) {
				j, misses = i, 0
			}
		}
	}
}

// mergePair tries step i in the place of both i and j.
func (s *shrinker) mergePair(i, j int) bool {
	first, second := s.steps()[i], s.steps()[j]
	with := func(value uint64, adopt bool) bool {
		c := s.draft()
		c.Steps[i].Args[0] = value
		c.Steps = slices.Delete(c.Steps, j, j+1)
		for k := j; adopt && k < len(c.Steps); k++ {
			if c.Steps[k].Name == second.Name {
				c.Steps[k].Name = first.Name
			}
		}
		return s.attempt(c)
	}
	a, b := first.Args[0], second.Args[0]
	switch {
	case first.Op.NumArgs() == 0 || second.Op.NumArgs() == 0:
		return s.without(func(k int, _ script.Step) bool { return k == i || k == j })
	case first.Name == second.Name && first.Name != 0:
		return with(b, false)
	case first.Op.Role() != second.Op.Role():
		return false
	}
	// Two things take a little more room than their sum, for headers and rounding.
	for _, slack := range []uint64{0, 8, 16, 32, 64} {
		if with(a+b+slack, false) || first.Op.Role() == script.Defines && with(a+b+slack, true) {
			return true
		}
	}
	return false
}

// dropWithCapacity drops a step together with the room that it filled.
func (s *shrinker) dropWithCapacity() {
	span := s.spec.Params[script.Capacity]
	for i := min(len(s.steps()), longScript/4) - 1; i >= 0; i-- {
		c := s.draft()
		if i >= len(c.Steps) || c.Params[script.Capacity] == span.Min {
			continue
		}
		room := max(c.Steps[i].Args[0], span.Step, 1)
		c.Params[script.Capacity] -= min(room, c.Params[script.Capacity]-span.Min)
		c.Steps = slices.Delete(c.Steps, i, i+1)
		s.attempt(c)
	}
}

// exploreWork is how many steps explore makes before it gives up.
const exploreWork = 500_000

// explore searches at random for a shorter script, and reports whether it found one. It alternates
// between new short runs and the best script with steps dropped and others aimed afresh, since
// what is left after a drop often needs other numbers.
func (s *shrinker) explore() bool {
	length := len(s.best.Script.Steps)
	if length < 2 || length > 4*longScript || len(s.verbs) == 0 {
		return false
	}
	var x mix
	before := s.best
	for until := s.work + exploreWork; s.work < until && !s.spent(); {
		if length < shortScript {
			s.tryNew(length)
		}
		for range 32 {
			x.draw(&s.rand, s.verbs, false, false)
			if job := s.mutant(&x); len(job.Moves) > 0 {
				s.try(job)
			}
			s.work++
		}
		if len(s.best.Script.Steps) < length {
			return true
		}
	}
	if compareResults(&s.best, &before) < 0 {
		s.settle()
	}
	return false
}

// shortScript is the length below which a new run has a fair chance to be shorter.
const shortScript = 32

// sampleShort plays a few new runs of at most length steps, until one fails.
func (s *shrinker) sampleShort(length int) (Result, bool) {
	return s.fails(Job{Batch: &Batch{Seed: s.rand.Uint64(), MaxRuns: 32, MaxLength: length}}, 1)
}

// tryNew samples short runs. One that fails is shrunk in its turn, and kept if it ends up simpler.
func (s *shrinker) tryNew(length int) {
	r, ok := s.sampleShort(length + 2)
	if !ok || s.costly(r.Script) {
		return
	}
	best := s.best
	s.best = r
	s.both(s.dropRuns)
	if compareResults(&best, &s.best) <= 0 || !s.confirmed(s.best.Script) {
		s.best = best
	}
}

// mutant returns the best script with some steps dropped and some changed.
func (s *shrinker) mutant(x *mix) Job {
	r := &s.rand
	s.whole = r.OneIn(2)
	c := s.draft()
	s.whole = false
	for drops := 1 + r.Intn(2)*r.Intn(1+len(c.Steps)/2); drops > 0 && len(c.Steps) > 1; drops-- {
		i := r.Intn(len(c.Steps))
		c.Steps = slices.Delete(c.Steps, i, i+1)
	}
	if len(c.Steps) == 0 {
		return Job{}
	}
	if r.OneIn(4) {
		i, j := r.Intn(len(c.Steps)), r.Intn(len(c.Steps))
		c.Steps[i], c.Steps[j] = c.Steps[j], c.Steps[i]
	}
	if span := s.spec.Params[script.Capacity]; r.OneIn(4) {
		c.Params[script.Capacity] = r.Spread(span.Min, [...]uint64{span.Min, span.Max}[r.Intn(2)])
	}
	if span := s.spec.Params[script.Seed]; span.Max > 0 && r.OneIn(2) {
		c.Params[script.Seed] = r.Spread(span.Min, span.Max)
	}
	moves := Moves(c)
	for i := range moves {
		if moves[i].Op.Role() == script.Uses && moves[i].Pick.N == 0 && r.OneIn(2) {
			moves[i].Pick = Choice{Aim: PickAny, N: r.Uint64()}
		}
	}
	for changes := 1 + r.Intn(3); changes > 0; changes-- {
		s.mutate(x, &moves[r.Intn(len(moves))])
	}
	return Job{Script: script.Script{Params: c.Params}, Moves: moves}
}

func (s *shrinker) mutate(x *mix, m *Move) {
	r := &s.rand
	verb := slices.IndexFunc(s.verbs, func(v Verb) bool { return v.Op == m.Op })
	if other := r.Intn(len(s.verbs)); r.OneIn(6) && !s.verbs[other].Costly {
		verb = other
	}
	if verb < 0 {
		return
	}
	var drawn Move
	x.move(r, &drawn, s.verbs, verb)
	switch v := &s.verbs[verb]; {
	case v.Op != m.Op:
		*m = drawn
	case v.Op.NumArgs() == 0 || v.Op.Role() == script.Uses && r.OneIn(3):
		m.Pick = drawn.Pick
	default:
		i := r.Intn(v.Op.NumArgs())
		m.Args[i] = drawn.Args[i]
	}
}
