package lists

import (
	"math"

	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
)

type (
	limits  = [script.MaxArgs]uint64
	samples = [script.MaxArgs][]uint64
)

// The values of an exhaustive check: lengths either side of the first growth, and both kinds of index.
var (
	smallCounts  = []uint64{0, 3, 8}
	smallIndices = []uint64{0, 1, math.MaxUint64}
	smallEnds    = []uint64{3}
	smallOne     = []uint64{1}

	anyArgs = limits{mostLength, 1 << 12, 1 << 12}
	verbs   = []engine.Verb{
		{Op: script.NewSlice, Flow: engine.Fills, Weight: 40, Max: anyArgs, Small: samples{smallCounts}},
		{Op: script.Concat, Flow: engine.Fills, Weight: 10, Max: anyArgs, Small: samples{{0}, smallOne}},
		{Op: script.Append, Flow: engine.Fills, Weight: 60, Max: anyArgs, Small: samples{smallOne}},
		{Op: script.Extend, Flow: engine.Fills, Weight: 15, Max: anyArgs, Small: samples{{0}}},
		{Op: script.Insert, Flow: engine.Fills, Weight: 40, Max: anyArgs, Small: samples{smallOne, smallIndices}},
		{Op: script.InsertPart, Weight: 40, Max: anyArgs, Small: samples{smallIndices, smallIndices[:2], smallEnds}},
		{Op: script.Replace, Weight: 60, Max: anyArgs, Small: samples{smallCounts[:2], smallOne, smallEnds}},
		{Op: script.ReplacePart, Weight: 40, Max: anyArgs, Small: samples{smallIndices, smallOne, smallEnds}},
		{Op: script.Remove, Flow: engine.Drains, Weight: 40, Max: anyArgs, Small: samples{smallOne}},
		{Op: script.Inspect, Weight: 30, Max: anyArgs, Small: samples{smallEnds, smallOne, smallIndices[2:]}},
		{Op: script.Own, Weight: 15},
		{Op: script.OwnPart, Weight: 8, Max: anyArgs, Small: samples{smallOne}},
		{Op: script.Disown, Weight: 5},
		{Op: script.Reset, Flow: engine.Clears, Weight: 5},
	}
)

func (m *machine) Verbs() []engine.Verb { return verbs }

func (m *machine) Pick(_ script.Op, c engine.Choice) script.Name {
	switch {
	case len(m.lists) == 0:
		return 0
	case c.Aim == engine.PickOldest:
		return m.lists[0].name
	case c.Aim == engine.PickNewest, c.Aim == engine.PickSame:
		return m.lists[len(m.lists)-1].name
	}
	return m.nth(c.N).name
}

func (m *machine) Aim(s *script.Step, i int, c engine.Choice) uint64 {
	l := m.named(s.Name)
	if l == nil {
		l = new(list)
	}
	switch s.Op.Shape().Args[i] {
	case "COUNT":
		return m.aimCount(l, c)
	case "VALUE":
		if c.Nudge == 0 && len(l.want) > 0 {
			return uint64(l.want[c.N%uint64(len(l.want))])
		}
		return c.N % (numValues + 1)
	case "TO":
		from, _, _ := l.span(signed(s.Args[i-1]), 0)
		return aimIndex(min(max(from, 0), len(l.want)), len(l.want), c.N)
	case "AT", "START", "FROM":
		if s.Op == script.OwnPart {
			return c.N % uint64(len(m.copied)+1)
		}
		return aimIndex(0, len(l.want), c.N)
	}
	return c.N % uint64(max(len(m.lists), 1))
}

func (m *machine) aimCount(l *list, c engine.Choice) uint64 {
	edge := 0
	switch c.Aim {
	case engine.AimGap, engine.AimWidest, engine.AimOwn:
		edge = max(l.capacity, 8) - len(l.want)
	case engine.AimRest, engine.AimTop:
		edge = m.room
	case engine.AimSqueeze:
		edge = 1
	case engine.AimRecent:
		edge = int(c.N % 4)
	default:
		return c.Within(uint64(min(m.size/4, mostLength)))
	}
	return engine.Choice{Nudge: c.Nudge, N: uint64(min(edge, mostLength))}.Within(mostLength)
}

// aimIndex returns an index from least to length: at times from the end, and rarely out of range.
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
