package guide

import (
	"math"
	"slices"

	"github.com/allocheck/allocheck/internal/generate"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// Where the program counts its coverage, the steps that led to new code are kept, and runs go on from them.

const (
	mostKept    = 256
	longestKept = 48
)

// Keep takes in a script whose last steps have reached new code. It does not hold on to its memory.
func (k *Knowledge) Keep(s script.Script) {
	s.Steps = s.Steps[max(len(s.Steps)-longestKept, 0):]
	s = s.Renumbered()
	if s.Steps = slices.DeleteFunc(s.Steps, func(step script.Step) bool { return step.Op == script.Loop }); len(s.Steps) > 0 {
		k.Kept = append(k.Kept[max(len(k.Kept)+1-mostKept, 0):], s)
	}
}

// anyKept prefers the newest, since code that was hard to reach leads to more of that.
func (g *Guide) anyKept() script.Script {
	kept := g.knowledge.Kept
	return kept[len(kept)-int(g.rand.Spread(1, uint64(len(kept))))]
}

// planMutant plans a kept script with a few changes, or tries one new step after another on its last steps.
func (g *Guide) planMutant() {
	r, s := &g.rand, g.parent.Clone()
	s.Steps = slices.DeleteFunc(s.Steps, func(step script.Step) bool {
		verb := g.verbOf(&step)
		return verb < 0 || g.verbs[verb].Slow
	})
	switch g.tailPlan.Moves = oneOf(r, 1, 2, 8); {
	case len(s.Steps) == 0:
	case r.OneIn(4):
		m := generate.Mutator{Rand: r, Bounds: &script.Bounds{}, Verbs: g.verbs}
		_, g.plan = m.Mutant(s, len(s.Steps))
	case r.OneIn(3):
		g.plan = machine.Moves(s)
	default:
		// Large sizes are slow, and must not take the time of the other scripts.
		most := oneOf[uint64](r, 4096, 4096, math.MaxUint64)
		for tries := 0; tries < 48 && g.plannedBytes() < 1<<19; tries++ {
			g.planOneMore(s.Steps, most)
		}
	}
}

// planOneMore plans the last few of some steps, and then a new one. Coverage is read only now and then, so
// those that reached new code may lie a little before the end.
func (g *Guide) planOneMore(steps []script.Step, most uint64) {
	r := &g.rand
	end := max(len(steps)-oneOf(r, 0, 0, 1)*r.Intn(CoverageStride), 1)
	for _, step := range steps[max(end-int(r.Spread(2, 15)), 0):end] {
		m := machine.Move{Op: step.Op, Label: step.Label, Pick: newest}
		for i, arg := range step.Args {
			m.Args[i].N = arg
		}
		g.plan = append(g.plan, m)
	}
	verb := oneOf(r, g.verbOf(&steps[end-1]), r.Intn(len(g.verbs)))
	if g.verbs[verb].Slow {
		return
	}
	g.add(verb, newest, 1)
	move, v := &g.plan[len(g.plan)-1], &g.verbs[verb]
	for i := range v.Op.NumArgs() {
		if n, ok := g.knowledge.constant(r, 1, min(most, v.Max[i])); ok && generate.TakesNumbers(v, i) {
			move.Args[i] = machine.Choice{N: oneOf(r, n, n, g.knowledge.near(r, n))}
		}
	}
}

func (g *Guide) plannedBytes() (sum uint64) {
	for i := range g.plan {
		sum += min(g.plan[i].Args[0].N, 1<<17)
	}
	return sum
}

// CoverageStride is the most steps between two readings of the coverage, where those are quick.
const CoverageStride = 8

func (g *Guide) verbOf(step *script.Step) int {
	return slices.IndexFunc(g.verbs, func(v machine.Verb) bool { return v.Op == step.Op && v.Label == step.Label })
}
