package arenas

import (
	"math"

	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
)

const trimLabel = "trim"

type (
	limits  = [script.MaxArgs]uint64
	samples = [script.MaxArgs][]uint64
)

// The values of an exhaustive check, for the least capacity: 64 bytes.
var (
	smallSizes   = samples{{0, 1, 32, 33, 64, 65, math.MaxInt}}
	smallAligned = samples{{8}, {32}}
	smallCounts  = samples{{1, math.MaxUint/8 + 2}}
	smallFlags   = samples{{0, 1}}
	smallOne     = samples{{1}}
)

func (m *machine) Verbs() []engine.Verb {
	most := func(op script.Op) limits { return limits{m.ordinary() / unitOf(op), 2*maxAlign - 1} }
	return []engine.Verb{
		{Op: script.Alloc, Flow: engine.Fills, Weight: 100, Max: most(script.Alloc), Small: smallSizes},
		{Op: script.Aligned, Flow: engine.Fills, Weight: 30, Max: most(script.Aligned), Small: smallAligned},
		{Op: script.Words, Flow: engine.Fills, Weight: 20, Max: most(script.Words), Small: smallCounts},
		{Op: script.Triples, Flow: engine.Fills, Weight: 20, Max: most(script.Triples), Small: smallOne},
		{Op: script.Cells, Flow: engine.Fills, Weight: 30, Max: most(script.Cells), Small: smallCounts},
		{Op: script.Node, Flow: engine.Fills, Weight: 20},
		{Op: script.Mark, Weight: 50},
		{Op: script.Rewind, Flow: engine.Drains, Weight: 50},
		{Op: script.Autorelease, Weight: 25, Max: limits{15}, Small: smallFlags},
		{Op: script.Reset, Flow: engine.Clears, Weight: 9},
		{Op: script.Validate, Weight: 4},
		{Op: script.Action, Label: trimLabel, Weight: 4, Small: samples{{0}}},
		{Op: script.Collect, Weight: 50, Costly: true},
	}
}

// ordinary returns the largest size that is worth asking for in the usual course.
func (m *machine) ordinary() uint64 {
	if m.variant == Growing {
		return 4 * m.capacity
	}
	return m.capacity
}

// Pick chooses a mark: one that is good, or now and then the last to go bad.
func (m *machine) Pick(_ script.Op, c engine.Choice) script.Name {
	switch n := len(m.marks); {
	case m.stale != nil && (n == 0 || c.Aim == engine.PickAfter):
		return m.stale.name
	case n == 0:
		return 0
	case c.Aim == engine.PickOldest:
		return m.marks[0].name
	case c.Aim == engine.PickAny:
		return m.marks[c.N%uint64(n)].name
	case c.Aim == engine.PickBefore, c.Aim == engine.PickAlternate:
		return m.marks[max(n-2, 0)].name
	default:
		return m.marks[n-1].name
	}
}

func (m *machine) Aim(s *script.Step, i int, c engine.Choice) uint64 {
	switch {
	case s.Op == script.Action:
		return 0
	case s.Op == script.Autorelease:
		return c.N % 4 / 3
	case i == 1:
		return max(engine.Choice{Aim: engine.AimPower, N: c.N}.Shaped(2*maxAlign-1), 1)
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
func (m *machine) aimCount(unit uint64, c engine.Choice) int {
	switch c.Aim {
	case engine.AimTop:
		u := uint(unit)
		edges := [...]uint{math.MaxInt, math.MaxUint, math.MaxInt - 7, math.MaxInt/u + 1, math.MaxUint/u + 2, absurd/u + 2, math.MaxInt >> 20 << 4}
		return int(edges[c.N%uint64(len(edges))])
	case engine.AimGap, engine.AimWidest:
		if !m.padded {
			return int(m.stats.LargestHole / unit)
		}
	case engine.AimRest:
		if m.variant != Growing {
			return int((m.capacity - m.stats.Used) / unit)
		}
	case engine.AimRecent, engine.AimOwn:
		return int(m.lastCount)
	case engine.AimSqueeze:
		return int(max(min(m.lastCount, m.ordinary()/unit)/2, 1))
	}
	return int(c.Shaped(m.ordinary() / unit))
}
