package blocks

import (
	"slices"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/collector"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// fields names what brings each step into a description.
var fields = map[script.Op]string{
	blockdef.Alloc: "Alloc", blockdef.Aligned: "AllocAligned", blockdef.Realloc: "Realloc", blockdef.Free: "Free",
	blockdef.Reset: "Reset", blockdef.Refree: "RejectsBadFree", commondef.Validate: "Validate", commondef.Race: "Concurrent",
	blockdef.ReallocAligned: "ReallocAligned", blockdef.AllocAt: "AllocAt", blockdef.Repeat: "Footprint",
	commondef.Wait: "Timed", blockdef.AllocHuge: "Alloc", blockdef.ReallocHuge: "Realloc",
}

// smallValues is the storage for the values of an exhaustive check.
type smallValues struct {
	sizes  [8]uint64
	aligns [2]uint64
}

// Verbs lists the steps that this instance has.
func (m *blockMachine) Verbs() []machine.Verb { return m.verbs }

// largestOrdinarySize returns the largest size for everyday requests, as opposed to those at the limits.
func (m *blockMachine) largestOrdinarySize() uint64 {
	most := m.p.MaxSize
	if m.p.Bounded {
		most = min(most, m.capacity)
	}
	if m.contents {
		most = min(most, mostMemory)
	}
	return most
}

func (m *blockMachine) listVerbs() {
	most := m.largestOrdinarySize()
	sizes, aligns := m.smallSizes(), m.smallAligns()
	m.verbs = m.verbs[:0]
	offer := func(has bool, v machine.Verb) {
		if has {
			m.verbs = append(m.verbs, v)
		}
	}
	offer(true, machine.Verb{Op: blockdef.Alloc, Flow: machine.Fills, Weight: 100, Max: machine.Limits{most}, Small: machine.Samples{sizes}})
	offer(m.canFree, machine.Verb{Op: blockdef.Free, Flow: machine.Drains, Weight: 100})
	offer(m.canRealloc, machine.Verb{Op: blockdef.Realloc, Weight: 60, Max: machine.Limits{most}, Small: machine.Samples{sizes}})
	someSizes, mostAligned := sizes[min(1, len(sizes)-1):min(3, len(sizes))], machine.Limits{most, sat.Add(m.p.MaxAlign, m.p.MaxAlign-1)}
	offer(m.canAlign, machine.Verb{Op: blockdef.Aligned, Flow: machine.Fills, Weight: 40, Max: mostAligned, Small: machine.Samples{someSizes, aligns}})
	if m.canReallocAligned {
		offer(true, machine.Verb{Op: blockdef.ReallocAligned, Weight: 40, Max: mostAligned, Small: machine.Samples{someSizes, aligns}})
	}
	if m.canAllocAt {
		offer(true, machine.Verb{Op: blockdef.AllocAt, Flow: machine.Fills, Weight: 50, Max: machine.Limits{most, 1 << 20}, Small: machine.Samples{someSizes, m.smallOffsets()}})
	}
	if m.footprint != nil {
		// Teardown makes most repeats, and those of an exhaustive check.
		offer(true, machine.Verb{Op: blockdef.Repeat, Weight: 2, Slow: true, Max: machine.Limits{longestCycle, 1 << 20}})
	}
	offer(m.reset != nil, machine.Verb{Op: blockdef.Reset, Flow: machine.Clears, Weight: 3})
	offer(m.validate != nil, machine.Verb{Op: commondef.Validate, Weight: 4})
	offer(m.p.RejectsBadFree && m.canFree, machine.Verb{Op: blockdef.Refree, Weight: 15})
	offer(m.canRace(), machine.Verb{Op: commondef.Race, Weight: 15, Slow: true, Racy: true, Max: machine.Limits{mostWorkers, ordinaryRounds, 1 << 20}})
	if m.hugeAllowed {
		offer(true, machine.Verb{Op: blockdef.AllocHuge, Weight: 15, Added: true, Max: machine.Limits{m.largestHuge()}})
		offer(m.canRealloc, machine.Verb{Op: blockdef.ReallocHuge, Weight: 10, Added: true, Max: machine.Limits{m.largestHuge()}})
	}
	if m.p.Timed && m.env.Scheduler == nil {
		offer(true, machine.Verb{Op: commondef.Wait, Weight: 40, Max: machine.Limits{uint64(longestWait)}, Small: machine.Samples{smallWaits}})
	}
	for _, a := range m.extra {
		v := machine.Verb{Op: commondef.Action, Label: a.Name, Weight: 9, Max: machine.Limits{most}, Small: machine.Samples{sizes[:min(3, len(sizes))]}}
		if a.Max != 0 {
			v.Max[0], v.Small[0] = a.Max, smallArgs(a.Max)
		}
		if a.Resets {
			v.Flow, v.Weight = machine.Clears, 3
		}
		offer(true, v)
	}
	if !m.target.notGo {
		m.verbs = collector.AppendVerb(m.verbs, m.env)
	}
}

// smallSizes cuts the capacity in quarters: 0, 1, one to four quarters, and one more than a quarter
// and than the whole.
func (m *blockMachine) smallSizes() []uint64 {
	quarter := max(m.capacity/4-m.capacity/4%m.p.Granule, m.p.Granule)
	fits := func(room uint64) uint64 { return max(sat.Sub(room, m.p.Overhead), 1) }
	m.small.sizes = [...]uint64{0, 1, fits(quarter), fits(quarter) + 1, fits(2 * quarter), fits(3 * quarter), fits(m.capacity), sat.Add(fits(m.capacity), 1)}
	sizes := m.small.sizes[:]
	for i := range sizes {
		sizes[i] = min(sizes[i], m.p.MaxSize)
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

func (m *blockMachine) smallAligns() []uint64 {
	large := machine.Choice{Aim: machine.AimPower, N: m.capacity / 2}.Shaped(m.capacity)
	m.small.aligns = [...]uint64{min(2*m.p.Align, m.p.MaxAlign), min(max(large, 1), m.p.MaxAlign)}
	return slices.Compact(m.small.aligns[:])
}
