package generate

import (
	"slices"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Mutator makes variants of a script, with some steps dropped and others aimed afresh: what is
// left after a drop often needs other numbers.
type Mutator struct {
	Rand   *rng.Rand
	Bounds *script.Bounds
	Verbs  []machine.Verb // not empty

	mix mix
}

// Mutant returns a variant of s, whose steps from given on are teardown. It has no moves if s has no steps.
func (m *Mutator) Mutant(s script.Script, given int) (script.Params, []machine.Move) {
	r := m.Rand
	m.mix.draw(r, m.Verbs, mixOptions{})
	if withTeardown := r.OneIn(2); !withTeardown {
		s.Steps = s.Steps[:given]
	}
	s = s.Clone()
	for drops := 1 + r.Intn(2)*r.Intn(1+len(s.Steps)/2); drops > 0 && len(s.Steps) > 1; drops-- {
		i := r.Intn(len(s.Steps))
		s.Steps = slices.Delete(s.Steps, i, i+1)
	}
	if len(s.Steps) == 0 {
		return s.Params, nil
	}
	if r.OneIn(4) {
		i, j := r.Intn(len(s.Steps)), r.Intn(len(s.Steps))
		s.Steps[i], s.Steps[j] = s.Steps[j], s.Steps[i]
	}
	if span := m.Bounds[script.Capacity]; r.OneIn(4) {
		s.Params[script.Capacity] = r.Spread(span.Min, [...]uint64{span.Min, span.Max}[r.Intn(2)])
	}
	if span := m.Bounds[script.Seed]; span.Max > 0 && r.OneIn(2) {
		s.Params[script.Seed] = r.Spread(span.Min, span.Max)
	}
	moves := machine.Moves(s)
	for i := range moves {
		if lostItsName := moves[i].Op.Role() == script.Uses && moves[i].Pick.N == 0; lostItsName && r.OneIn(2) {
			moves[i].Pick = machine.Choice{Aim: machine.PickAny, N: r.Uint64()}
		}
	}
	for changes := 1 + r.Intn(3); changes > 0; changes-- {
		m.change(&moves[r.Intn(len(moves))])
	}
	return s.Params, moves
}

// change draws one part of a move again: its verb, its name or one of its numbers.
func (m *Mutator) change(move *machine.Move) {
	r := m.Rand
	same := func(v machine.Verb) bool { return v.Op == move.Op && (!v.Op.Info().Generic || v.Label == move.Label) }
	verb := slices.IndexFunc(m.Verbs, same)
	if other := r.Intn(len(m.Verbs)); r.OneIn(6) && !m.Verbs[other].Slow {
		verb = other
	}
	if verb < 0 {
		return
	}
	var drawn machine.Move
	m.mix.move(r, &drawn, m.Verbs, verb)
	switch op := m.Verbs[verb].Op; {
	case !same(m.Verbs[verb]):
		*move = drawn
	case op.NumArgs() == 0 || op.Role() == script.Uses && r.OneIn(3):
		move.Pick = drawn.Pick
	default:
		i := r.Intn(op.NumArgs())
		move.Args[i] = drawn.Args[i]
	}
}
