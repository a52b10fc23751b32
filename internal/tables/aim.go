package tables

import (
	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
)

type (
	limits  = [script.MaxArgs]uint64
	samples = [script.MaxArgs][]uint64
)

var (
	anyArgs  = limits{255, 1 << 12, 1 << 12}
	either   = []uint64{0, 1}
	zero     = []uint64{0}
	anyFlaw  = []uint64{0, 1, 2, 3, 4, 5}
	allOrOne = []uint64{0, inPlace - 1}

	verbs = []engine.Verb{
		{Op: script.Output, Flow: engine.Fills, Weight: 25, Max: anyArgs, Small: samples{{1, 2}, either}},
		{Op: script.Input, Flow: engine.Fills, Weight: 25, Max: anyArgs, Small: samples{{1, 2}, either}},
		{Op: script.Task, Flow: engine.Fills, Weight: 50, Max: anyArgs, Small: samples{either, either}},
		{Op: script.Part, Weight: 20, Max: anyArgs, Small: samples{{1}}},
		{Op: script.CopyOnly, Weight: 2},
		{Op: script.Infer, Weight: 60, Max: anyArgs, Small: samples{either, allOrOne}},
		{Op: script.Bind, Weight: 25, Max: anyArgs, Small: samples{zero, allOrOne}},
		{Op: script.BindFault, Weight: 10, Max: anyArgs, Small: samples{zero, zero, {1, 2, 3}}},
		{Op: script.BadTensor, Weight: 3, Max: anyArgs, Small: samples{anyFlaw[:len(tensorFlaws)]}},
		{Op: script.BadTask, Weight: 4, Max: anyArgs, Small: samples{anyFlaw}},
		{Op: script.BadBind, Weight: 8, Max: anyArgs, Small: samples{anyFlaw, zero}},
	}
)

func (m *machine) Verbs() []engine.Verb { return verbs }

func (m *machine) Pick(_ script.Op, c engine.Choice) script.Name {
	switch n := uint64(len(m.tensors)); {
	case n == 0:
		return 0
	case c.Aim == engine.PickNewest:
		return m.tensors[n-1].name
	case c.Aim == engine.PickOldest:
		return m.tensors[0].name
	default:
		return m.tensors[c.N%n].name
	}
}

func (m *machine) Aim(s *script.Step, i int, c engine.Choice) uint64 {
	t, n := m.named(s.Name), c.N+uint64(c.Nudge)
	switch arg := s.Op.Shape().Args[i]; {
	case arg == "SIZE" && c.Aim > engine.AimClass && len(m.tensors) > 0:
		return max(engine.Choice{Nudge: c.Nudge, N: uint64(m.tensors[c.N%uint64(len(m.tensors))].Size)}.Within(mostSize), 1)
	case arg == "SIZE":
		return max(c.Within(mostSize), 1)
	case arg == "OVER" && n%3 == 2 && len(m.tensors) > 0:
		return 1 + n/3%uint64(len(m.places()))
	case arg == "RELATIVE" && t != nil:
		return n % uint64(t.Size)
	case arg == "PART" && t != nil:
		return n % uint64(len(t.relatives)+1)
	case arg == "LABEL":
		return n % 4 % uint64(len(labels)) // half have none
	case arg == "BUFFERS":
		return n % (2 * inPlace)
	case arg == "NTH":
		return n % (mostTasks + 4)
	case arg == "HOW":
		return n % uint64(len(anyFlaw))
	}
	return 0
}
