package tables

import (
	"github.com/allocheck/allocheck/internal/kinds/tables/tabledef"
	"github.com/allocheck/allocheck/internal/machine"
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

	verbs = []machine.Verb{
		{Op: tabledef.Output, Flow: machine.Fills, Weight: 25, Max: anyArgs, Small: samples{{1, 2}, either}},
		{Op: tabledef.Input, Flow: machine.Fills, Weight: 25, Max: anyArgs, Small: samples{{1, 2}, either}},
		{Op: tabledef.Task, Flow: machine.Fills, Weight: 50, Max: anyArgs, Small: samples{either, either}},
		{Op: tabledef.Part, Weight: 20, Max: anyArgs, Small: samples{{1}}},
		{Op: tabledef.CopyOnly, Weight: 2},
		{Op: tabledef.Infer, Weight: 60, Max: anyArgs, Small: samples{either, allOrOne}},
		{Op: tabledef.Bind, Weight: 25, Max: anyArgs, Small: samples{zero, allOrOne}},
		{Op: tabledef.BindFault, Weight: 10, Max: anyArgs, Small: samples{zero, zero, {1, 2, 3}}},
		{Op: tabledef.BadTensor, Weight: 3, Max: anyArgs, Small: samples{anyFlaw[:len(tensorFlaws)]}},
		{Op: tabledef.BadTask, Weight: 4, Max: anyArgs, Small: samples{anyFlaw}},
		{Op: tabledef.BadBind, Weight: 8, Max: anyArgs, Small: samples{anyFlaw, zero}},
	}
)

func (m *tableMachine) Verbs() []machine.Verb { return verbs }

func (m *tableMachine) Pick(_ script.Op, c machine.Choice) script.Name {
	switch n := uint64(len(m.tensors)); {
	case n == 0:
		return 0
	case c.Aim == machine.PickNewest:
		return m.tensors[n-1].name
	case c.Aim == machine.PickOldest:
		return m.tensors[0].name
	default:
		return m.tensors[c.N%n].name
	}
}

func (m *tableMachine) Aim(s *script.Step, i int, c machine.Choice) uint64 {
	t, n := m.named(s.Name), c.N+uint64(c.Nudge)
	switch arg := s.Op.ArgKind(i); {
	case arg == script.Size && c.Aim > machine.AimClass && len(m.tensors) > 0:
		return max(machine.Choice{Nudge: c.Nudge, N: uint64(m.tensors[c.N%uint64(len(m.tensors))].Size)}.Within(mostSize), 1)
	case arg == script.Size:
		return max(c.Within(mostSize), 1)
	case arg == script.Ref && n%3 == 2 && len(m.tensors) > 0:
		return 1 + n/3%uint64(len(m.places()))
	case arg == script.Offset && t != nil:
		return n % uint64(t.Size)
	case arg == script.Index && t != nil:
		return n % uint64(len(t.relatives)+1)
	case arg == tabledef.ArgLabel:
		return n % 4 % uint64(len(labels)) // half have none
	case arg == tabledef.ArgBuffers:
		return n % (2 * inPlace)
	case arg == script.Count:
		return n % (mostTasks + 4)
	case arg == script.Selector:
		return n % uint64(len(anyFlaw))
	}
	return 0
}
