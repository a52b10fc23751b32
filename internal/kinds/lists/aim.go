package lists

import (
	"math"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/lists/listdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The values of an exhaustive check: lengths either side of the first growth, and indices from either end.
var (
	smallCounts  = []uint64{0, 3, 8}
	smallIndices = []uint64{0, 1, math.MaxUint64}
	smallEnds    = []uint64{3}
	smallOne     = []uint64{1}

	maxArgs = machine.Limits{mostLength, 1 << 12, 1 << 12}
	verbs   = []machine.Verb{
		{Op: listdef.NewSlice, Flow: machine.Fills, Weight: 40, Max: maxArgs, Small: machine.Samples{smallCounts}},
		{Op: listdef.Concat, Flow: machine.Fills, Weight: 10, Max: maxArgs, Small: machine.Samples{{0}, smallOne}},
		{Op: listdef.Append, Flow: machine.Fills, Weight: 60, Max: maxArgs, Small: machine.Samples{smallOne}},
		{Op: listdef.Extend, Flow: machine.Fills, Weight: 15, Max: maxArgs, Small: machine.Samples{{0}}},
		{Op: listdef.Insert, Flow: machine.Fills, Weight: 40, Max: maxArgs, Small: machine.Samples{smallOne, smallIndices}},
		{Op: listdef.InsertPart, Weight: 40, Max: maxArgs, Small: machine.Samples{smallIndices, smallIndices[:2], smallEnds}},
		{Op: listdef.Replace, Weight: 60, Max: maxArgs, Small: machine.Samples{smallCounts[:2], smallOne, smallEnds}},
		{Op: listdef.ReplacePart, Weight: 40, Max: maxArgs, Small: machine.Samples{smallIndices, smallOne, smallEnds}},
		{Op: listdef.Remove, Flow: machine.Drains, Weight: 40, Max: maxArgs, Small: machine.Samples{smallOne}},
		{Op: listdef.Inspect, Weight: 30, Max: maxArgs, Small: machine.Samples{smallEnds, smallOne, smallIndices[2:]}},
		{Op: listdef.Own, Weight: 15},
		{Op: listdef.OwnPart, Weight: 8, Max: maxArgs, Small: machine.Samples{smallOne}},
		{Op: listdef.Disown, Weight: 5},
		{Op: blockdef.Reset, Flow: machine.Clears, Weight: 5},
	}
)

func (m *listMachine) Verbs() []machine.Verb { return verbs }

func (m *listMachine) Pick(_ script.Op, c machine.Choice) script.Name {
	if len(m.lists) == 0 {
		return 0
	}
	if c.Aim == machine.PickSame {
		c.Aim = machine.PickNewest
	}
	return m.lists[c.Among(len(m.lists))].name
}

func (m *listMachine) Aim(s *script.Step, i int, c machine.Choice) uint64 {
	l := m.named(s.Name)
	if l == nil {
		l = new(list)
	}
	switch s.Op.ArgKind(i) {
	case script.Count:
		return m.aimCount(l, c)
	case script.Value:
		if c.Nudge == 0 && len(l.want) > 0 {
			return uint64(l.want[c.N%uint64(len(l.want))])
		}
		return c.N % (numValues + 1)
	case script.EndIndex:
		from, _, _ := l.resolveRange(signed(s.Args[i-1]), 0)
		return aimIndex(min(max(from, 0), len(l.want)), len(l.want), c.N)
	case script.Index:
		if s.Op == listdef.OwnPart {
			return c.N % uint64(len(m.wantOwned)+1)
		}
		return aimIndex(0, len(l.want), c.N)
	}
	return c.N % uint64(max(len(m.lists), 1)) // a script.Ref
}

// aimCount aims at what just fills the slice's capacity, or the arena.
func (m *listMachine) aimCount(l *list, c machine.Choice) uint64 {
	edge := 0
	switch c.Aim {
	case machine.AimGap, machine.AimWidest, machine.AimOwn:
		edge = max(l.capacity, leastCapacity) - len(l.want)
	case machine.AimRest, machine.AimTop:
		edge = m.room
	case machine.AimHalfRefused:
		edge = 1
	case machine.AimRecent:
		edge = int(c.N % 4)
	default:
		return c.Within(uint64(min(m.size/4, mostLength)))
	}
	return machine.Choice{Nudge: c.Nudge, N: uint64(min(edge, mostLength))}.Within(mostLength)
}

// aimIndex returns an index from least to length: at times counted from the end, and rarely out of range.
func aimIndex(least, length int, n uint64) uint64 {
	i := least + int(n%uint64(length-least+1))
	switch {
	case n%61 == 59:
		i = length + 1
	case n%61 == 60:
		i = -length - 1
	case n%5 == 4 && i < length:
		i -= length
	}
	return uint64(i)
}
