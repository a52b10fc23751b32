package tables

import (
	"github.com/allocheck/allocheck/internal/kinds/tables/tabledef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

var (
	maxArgs          = machine.Limits{255, 1 << 12, 1 << 12}
	zeroOrOne        = []uint64{0, 1}
	zero             = []uint64{0}
	everyFlaw        = []uint64{0, 1, 2, 3, 4, 5}
	allFirstOrSecond = []uint64{0, inPlaceBit - 1}

	verbs = []machine.Verb{
		{Op: tabledef.Output, Flow: machine.Fills, Weight: 25, Max: maxArgs, Small: machine.Samples{{1, 2}, zeroOrOne}},
		{Op: tabledef.Input, Flow: machine.Fills, Weight: 25, Max: maxArgs, Small: machine.Samples{{1, 2}, zeroOrOne}},
		{Op: tabledef.Task, Flow: machine.Fills, Weight: 50, Max: maxArgs, Small: machine.Samples{zeroOrOne, zeroOrOne}},
		{Op: tabledef.Part, Weight: 20, Max: maxArgs, Small: machine.Samples{{1}}},
		{Op: tabledef.CopyOnly, Weight: 2},
		{Op: tabledef.Infer, Weight: 60, Max: maxArgs, Small: machine.Samples{zeroOrOne, allFirstOrSecond}},
		{Op: tabledef.Bind, Weight: 25, Max: maxArgs, Small: machine.Samples{zero, allFirstOrSecond}},
		{Op: tabledef.BindFault, Weight: 10, Max: maxArgs, Small: machine.Samples{zero, zero, {1, 2, 3}}},
		{Op: tabledef.BadTensor, Weight: 3, Max: maxArgs, Small: machine.Samples{everyFlaw[:len(tensorFlaws)]}},
		{Op: tabledef.BadTask, Weight: 4, Max: maxArgs, Small: machine.Samples{everyFlaw}},
		{Op: tabledef.BadBind, Weight: 8, Max: maxArgs, Small: machine.Samples{everyFlaw, zero}},
	}
)

func (m *tableMachine) Verbs() []machine.Verb { return verbs }

func (m *tableMachine) Pick(_ script.Op, c machine.Choice) script.Name {
	if len(m.tensors) == 0 {
		return 0
	}
	return m.tensors[c.Among(len(m.tensors))].name
}

func (m *tableMachine) Aim(s *script.Step, i int, c machine.Choice) uint64 {
	t, n := m.named(s.Name), c.N+uint64(c.Nudge)
	switch arg := s.Op.ArgKind(i); {
	case arg == script.Size && c.Aim > machine.AimClass && len(m.tensors) > 0:
		other := m.tensors[c.N%uint64(len(m.tensors))]
		return max(machine.Choice{Nudge: c.Nudge, N: uint64(other.Size)}.Within(mostSize), 1)
	case arg == script.Size:
		return max(c.Within(mostSize), 1)
	case arg == script.Ref && n%3 == 2 && len(m.tensors) > 0: // a third of the tensors overlap another
		return 1 + n/3%uint64(len(m.extents()))
	case arg == script.Offset && t != nil:
		return n % uint64(t.Size)
	case arg == script.Index && t != nil:
		return n % uint64(len(t.relatives)+1)
	case arg == tabledef.ArgLabel:
		return n % 4 % uint64(len(labels)) // half have none
	case arg == tabledef.ArgBuffers:
		return n % (2 * inPlaceBit)
	case arg == script.Count:
		return n % (mostTasks + 4) // a bind makes a device call for each task, and a few more
	case arg == script.Selector:
		return n % uint64(len(everyFlaw))
	}
	return 0
}
