package generate

import (
	"slices"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Tail is a short mixed run that goes on from the steps of another source, on numbers that it has chosen.
type Tail struct {
	Moves   int
	Numbers []uint64 // for most sizes, counts and values, if there are any
	Waits   []uint64 // the same for durations
	Rare    int      // the most rare steps that it makes
	Plain   bool     // it only fills, drains and resizes
}

// BeginTail starts a tail in the run of c.
func (s *Swarm) BeginTail(c *machine.Cursor, run Run, tail Tail) {
	*s = Swarm{rand: rng.New(run.Seed, run.Index), mix: s.mix, maxOps: run.MaxOps, maxWork: c.Env.Work() + 8*usualWork}
	s.started, s.left, s.queued = true, tail.Moves, s.storage[:0]
	s.mix.draw(&s.rand, c.Verbs, mixOptions{})
	s.mix.tail, s.rareSteps = tail, tail.Rare
	for i := range c.Verbs {
		v, weight := &c.Verbs[i], &s.mix.weights[i]
		s.mix.total -= *weight
		switch {
		case tail.Plain && v.Flow == machine.Keeps && !Resizes(v):
			*weight = 0
		case len(tail.Waits) > 0 && v.Op.NumArgs() > 0 && v.Op.ArgKind(0) == script.Duration:
			*weight = max(*weight, 100)
		}
		s.mix.total += *weight
	}
	if s.mix.total == 0 {
		s.left = 0
	} else if tail.Plain || len(tail.Numbers) > 0 && !s.rand.OneIn(3) {
		s.queue(random, tail.Moves)
	}
}

// TakesNumbers reports whether argument i of a verb is drawn from Tail.Numbers.
func TakesNumbers(v *machine.Verb, i int) bool {
	kind := v.Op.ArgKind(i)
	return !v.Slow && (v.Op.Info().Generic || i == 0 && (kind == script.Size || kind == script.Count || kind == script.Value))
}

// aim gives most of a move's arguments the tail's numbers.
func (t *Tail) aim(r *rng.Rand, m *machine.Move, v *machine.Verb) {
	for i := range v.Op.NumArgs() {
		numbers := t.Waits
		if v.Op.ArgKind(i) != script.Duration {
			if numbers = t.Numbers; !TakesNumbers(v, i) {
				continue
			}
		}
		if len(numbers) == 0 || r.OneIn(5) {
			continue
		}
		// A machine skips a size that its promises exclude, and any other number must be in its range.
		switch n, kind := numbers[r.Intn(len(numbers))], v.Op.ArgKind(i); {
		case kind == script.Duration: // the machine shortens one that would take too long
			m.Args[i] = machine.Choice{Aim: machine.AimPlain, N: n}
		case n <= v.Max[i] || kind == script.Size:
			m.Args[i] = machine.Choice{N: n}
		}
	}
}

// drawRare may put a rare step before the run's next move. They are spread over the moves that are left.
func (s *Swarm) drawRare(c *machine.Cursor, step *script.Step) bool {
	verb := slices.IndexFunc(c.Verbs, func(v machine.Verb) bool { return v.Rare })
	if verb < 0 || c.Made == 0 || !s.rand.OneIn(1+min(s.left, 64)/(s.rareSteps+1)) {
		return false
	}
	var m machine.Move
	s.mix.move(&s.rand, &m, c.Verbs, verb)
	c.Resolve(&m, step)
	s.rareSteps--
	return true
}
