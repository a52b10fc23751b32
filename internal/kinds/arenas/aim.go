package arenas

import (
	"math"

	"github.com/allocheck/allocheck/internal/kinds/arenas/arenadef"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const trimLabel = "trim"

// The values of an exhaustive check, for the least capacity: 64 bytes.
var (
	smallSizes   = machine.Samples{{0, 1, 32, 33, 64, 65, math.MaxInt}}
	smallAligned = machine.Samples{{8}, {32}}
	smallCounts  = machine.Samples{{1, math.MaxUint/8 + 2}}
	smallFlags   = machine.Samples{{0, 1}}
	smallOne     = machine.Samples{{1}}
)

func (m *arenaMachine) Verbs() []machine.Verb {
	most := func(op script.Op) machine.Limits {
		return machine.Limits{m.maxOrdinarySize() / unitOf(op), 2*maxAlign - 1}
	}
	return []machine.Verb{
		{Op: blockdef.Alloc, Flow: machine.Fills, Weight: 100, Max: most(blockdef.Alloc), Small: smallSizes},
		{Op: blockdef.Aligned, Flow: machine.Fills, Weight: 30, Max: most(blockdef.Aligned), Small: smallAligned},
		{Op: arenadef.Words, Flow: machine.Fills, Weight: 20, Max: most(arenadef.Words), Small: smallCounts},
		{Op: arenadef.Triples, Flow: machine.Fills, Weight: 20, Max: most(arenadef.Triples), Small: smallOne},
		{Op: arenadef.Cells, Flow: machine.Fills, Weight: 30, Max: most(arenadef.Cells), Small: smallCounts},
		{Op: arenadef.Node, Flow: machine.Fills, Weight: 20},
		{Op: arenadef.Mark, Weight: 50},
		{Op: arenadef.Rewind, Flow: machine.Drains, Weight: 50},
		{Op: arenadef.Autorelease, Weight: 25, Max: machine.Limits{15}, Small: smallFlags},
		{Op: blockdef.Reset, Flow: machine.Clears, Weight: 9},
		{Op: commondef.Validate, Weight: 4},
		{Op: commondef.Action, Label: trimLabel, Weight: 4, Small: machine.Samples{{0}}},
		{Op: commondef.Collect, Weight: 50, Slow: true, Flaky: true},
	}
}

// maxOrdinarySize returns the largest size to ask for, apart from those aimed at overflow.
func (m *arenaMachine) maxOrdinarySize() uint64 {
	if m.variant == Growing {
		return 4 * m.capacity
	}
	return m.capacity
}

// Pick chooses a mark: a valid one, or now and then the last to become invalid.
func (m *arenaMachine) Pick(_ script.Op, c machine.Choice) script.Name {
	switch n := len(m.marks); {
	case m.stale != nil && (n == 0 || c.Aim == machine.PickAfter):
		return m.stale.name
	case n == 0:
		return 0
	case c.Aim == machine.PickOldest:
		return m.marks[0].name
	case c.Aim == machine.PickAny:
		return m.marks[c.N%uint64(n)].name
	case c.Aim == machine.PickBefore, c.Aim == machine.PickAlternate:
		return m.marks[max(n-2, 0)].name
	default:
		return m.marks[n-1].name
	}
}

func (m *arenaMachine) Aim(s *script.Step, i int, c machine.Choice) uint64 {
	switch s.Op.ArgKind(i) {
	case script.Value: // trim ignores its argument
		return 0
	case script.Selector: // one release in four panics
		return c.N % 4 / 3
	case script.Align:
		return max(machine.Choice{Aim: machine.AimPower, N: c.N}.Shaped(2*maxAlign-1), 1)
	}
	count := m.aimCount(unitOf(s.Op), c)
	switch c.Nudge % 4 {
	case 1:
		count++
	case 2:
		count--
	}
	return uint64(count)
}

// aimCount returns an int, so that a nudge wraps as a caller's arithmetic would.
func (m *arenaMachine) aimCount(unit uint64, c machine.Choice) int {
	switch c.Aim {
	case machine.AimTop:
		u := uint(unit)
		edges := [...]uint{
			math.MaxInt, math.MaxUint, math.MaxInt - 7, // negative, or overflowing when rounded up to a word
			math.MaxInt/u + 1, math.MaxUint/u + 2, // overflowing when multiplied by the unit
			absurdSize/u + 2, math.MaxInt >> 20 << 4, // large, without overflow
		}
		return int(edges[c.N%uint64(len(edges))])
	case machine.AimGap, machine.AimWidest:
		if !m.padded {
			return int(m.stats.LargestHole / unit)
		}
	case machine.AimRest:
		if m.variant != Growing {
			return int((m.capacity - m.stats.Used) / unit)
		}
	case machine.AimRecent, machine.AimOwn:
		return int(m.lastCount)
	case machine.AimHalfRefused:
		return int(max(min(m.lastCount, m.maxOrdinarySize()/unit)/2, 1))
	}
	return int(c.Shaped(m.maxOrdinarySize() / unit))
}
