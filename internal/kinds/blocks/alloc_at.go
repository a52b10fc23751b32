package blocks

import (
	"fmt"
	"math"
	"slices"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// AllocAt, in which the caller names the range. A start counts from Base, and wraps round below it. That
// a grant is neither taken nor outside is judged as for any block.

// grid returns what every offset that is asked for is a multiple of.
func (p *Promises) grid() uint64 {
	return sat.Mul(p.Granule, p.Align/min(p.Align, p.Granule&-p.Granule))
}

// onGrid returns the nearest start at or below one whose offset may be asked for.
func (m *blockMachine) onGrid(start uint64) uint64 { return start - (m.base+start)%m.p.grid() }

func (m *blockMachine) allocNamed(name script.Name, size, start uint64) (machine.Outcome, *machine.Violation) {
	if !m.canAllocAt || size == 0 || m.onGrid(start) != start || m.named(name) != 0 || len(m.live) >= m.p.MaxBlocks || !m.allows(size) {
		return machine.Skipped, nil
	}
	m.forgetFreed()
	s := m.newSlot()
	if err := m.allocAt(s, m.base+start, size); err != nil {
		m.releaseSlot(s)
		if m.env.Count(counterNamedRefused, 1); m.env.Picture != nil {
			m.note("refused at " + m.position(start))
		}
		return machine.Refused, m.judgeNamedRefusal(size, start, err)
	}
	m.env.Count(counterNamedGranted, 1)
	m.recovery.blocksChanged()
	m.blocks[s] = block{name: name, size: size}
	if v := m.judgeOffset(s, start); v != nil {
		return machine.Done, v
	}
	m.holesUnknown = m.holesUnknown || !m.startsGranule(start)
	return machine.Done, m.admit(s, &place{})
}

// startsGranule reports whether a block at start would take whole granules of the region.
func (m *blockMachine) startsGranule(start uint64) bool {
	return start >= m.p.Overhead && (start-m.p.Overhead)%m.p.Granule == 0
}

// judgeOffset checks that a block lies where it was asked for.
func (m *blockMachine) judgeOffset(s slot, start uint64) *machine.Violation {
	address, _ := m.locate(s)
	got, b := address-m.base, &m.blocks[s]
	if got == start {
		return nil
	}
	if picture := m.env.Picture; picture != nil && b.name != 0 {
		picture.Note("at " + m.position(got))
		picture.Place(b.name, got, got+b.size)
	}
	return blockdef.RuleMoved.Broke("AllocAt was asked for the offset %s, and granted %s", m.position(start), m.describe(s, got, got+b.size)).
		Blaming(b.name).ShownBy("err == nil && %s != %s", m.target.addressCode(b.name), offsetCode(start, m.base == 0))
}

// judgeNamedRefusal checks that the range was not sure to be free, with all the room that it takes.
func (m *blockMachine) judgeNamedRefusal(size, start uint64, err error) *machine.Violation {
	if !m.judgesFit() || !m.startsGranule(start) {
		return nil
	}
	prev := m.layout.before(start)
	lo, hi := m.layout.holeAfter(prev)
	first, need := start-m.p.Overhead, m.p.need(size)
	if first < lo || first >= hi || need > hi-first || need == math.MaxUint64 {
		return nil
	}
	// It may refuse to leave a sliver that could be no hole, or that padding may have taken.
	sliver := func(gap uint64) bool { return gap > 0 && gap < m.p.MinHole || gap < m.alignPadding }
	if sliver(first-lo) || sliver(hi-first-need) {
		return nil
	}
	return m.fitViolation(0, "err != nil", fmt.Sprintf("AllocAt refused %s (%v), though %s is free", m.span(start, start+size), err, m.describeHole(prev)))
}

// aimOffset chooses a start for a range of size. Engines draw few distinct n, so it mixes in the run's progress.
func (m *blockMachine) aimOffset(size, n uint64) uint64 {
	r := rng.New(n, m.hints.numRemembered)
	// Where there is no region, the capacity stands for it: a bitmap that grows could not reach far.
	end, need, unit := m.capacity, m.p.need(max(size, 1)), m.p.grid()
	near := head
	if len(m.live) > 0 {
		if s := m.anyLive(r.Uint64()); m.blocks[s].length > 0 {
			near = s
		}
	}
	p := &m.layout.places[near]
	var first uint64 // of the room that it would take
	switch r.Intn(18) {
	case 0, 1:
		first = p.lo
	case 2: // over the block's last unit
		first = sat.Sub(p.hi, unit)
	case 3: // over its first
		first = sat.Sub(sat.Add(p.lo, unit), need)
	case 4: // just before it
		first = sat.Sub(p.lo, need)
	case 5, 6:
		first = p.hi
	case 7: // beside the block last freed
		first = m.holeStart(m.hints.before)
	case 8, 9:
		first = m.holeStart(m.layout.first(need))
	case 10:
		first = r.Below(2) * sat.Sub(end, need)
	case 11, 12:
		first = m.aimOutside(&r, need, p.hi)
	case 13: // round it, or inside it, with neither end at its edge
		first = sat.Sub(p.lo+(p.hi-p.lo)/2, need/2)
	case 14: // a little way after it, so that it has a hole on each side
		first = sat.Add(p.hi, sat.Mul(unit, r.Spread(1, 64)))
	default:
		first = r.Below(end)
	}
	return m.onGrid(first + m.p.Overhead)
}

// holeStart returns where the hole after a block starts, or 0 if the block has no place.
func (m *blockMachine) holeStart(s slot) uint64 {
	if !m.isLive(s) || m.blocks[s].length == 0 {
		return 0
	}
	return m.layout.places[s].hi
}

// aimOutside returns a start from which a range that takes need leaves the region. free may be inside.
func (m *blockMachine) aimOutside(r *rng.Rand, need, free uint64) uint64 {
	unit := m.p.grid()
	switch roll := r.Intn(8); {
	case !m.region && m.base < unit:
		return m.capacity
	case roll < 2 || !m.region:
		return -unit
	case roll < 4:
		return m.size - need + unit
	case roll == 4: // offset plus size overflows
		return -m.base - unit*(1+r.Below(need/unit))
	case roll == 5 && m.p.MaxSize > math.MaxUint32: // a description that narrows sizes may narrow offsets too
		return free + 1<<32
	}
	return m.size + r.Below(2)*r.Below(64)*unit
}

// smallOffsets returns the starts of an exhaustive check: the first two, a quarter of the way, the last, and
// one on each side of a region.
func (m *blockMachine) smallOffsets() []uint64 {
	unit := m.p.grid()
	starts := []uint64{0, unit, m.capacity / 4, m.capacity - unit, m.capacity}
	if m.region {
		starts = append(starts, -unit)
	}
	for i, start := range starts {
		starts[i] = m.onGrid(start + m.p.Overhead)
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}
