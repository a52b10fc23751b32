package blocks

import (
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// Which repeats are made. Teardown makes most, since it empties every run, whichever engine drew the steps.
// Its choices are a hash of those steps, so a run makes the same ones each time.

const (
	longestCycle = 32 // steps, of most that the machine chooses
	// A run of up to this many steps is always repeated whole, so that an exhaustive check leaves none out.
	shortRun = 8
	// An exact footprint shows a leak in every cycle within this many repeats.
	leastCount = 8
	// No follow-up costs more than this, in the units of costOf.
	mostCost = 6 << 20
)

// A leak in one cycle of many, or under a footprint that grows by chunks, needs a long repeat before it
// shows at all. So long ones are rare, and each length has about the same share of the time.
var repeatLengths = [...]struct {
	cost  uint64
	oneIn int
}{{1 << 20, 4096}, {1 << 17, 512}, {1 << 14, 96}, {1 << 11, 32}, {1 << 7, 2}}

// costOf estimates one round of a cycle, in calls on small blocks. The target may clear or copy large ones.
func (m *blockMachine) costOf(cycle []madeStep) uint64 {
	cost := uint64(len(cycle))
	for _, s := range cycle {
		if m.contents && !s.refused && s.Op.Role() != script.Plain {
			cost += s.Args[0] >> 12
		}
	}
	return cost
}

func grantedBytes(cycle []madeStep) (bytes uint64) {
	for _, s := range cycle {
		if !s.refused && s.Op.Role() != script.Plain {
			bytes = sat.Add(bytes, s.Args[0])
		}
	}
	return bytes
}

// nextLeakStep returns the step that teardown makes next to look for a leak, if any: a repeat of the
// run's last steps, and then probes, each with its follow-ups.
func (m *blockMachine) nextLeakStep() (script.Step, bool) {
	switch {
	case m.probes.made > 0:
		return m.continueProbe()
	case len(m.history) == 0 || len(m.live) > 0 || m.env.Brief:
		return script.Step{}, false
	case m.env.LongStep != (machine.LongStep{}): // a script that is being shrunk brings its own repeat
		return script.Step{}, false
	case m.repeated && m.followUp.Op != 0:
		return m.followUp, true
	case m.env.Pace != nil && m.env.Pace.Left() <= 0:
		return script.Step{}, false
	case m.probing:
		return m.beginProbe()
	case m.repeated: // the script ends with a repeat of its own
		return script.Step{}, false
	}
	m.probing = true
	if len(m.history) <= shortRun {
		m.probes.credit = 0
	}
	if step, ok := m.repeatOfLastSteps(); ok {
		return step, true
	}
	return m.beginProbe()
}

func (m *blockMachine) repeatOfLastSteps() (script.Step, bool) {
	seed := m.capacity
	for _, s := range m.history {
		seed = rng.Hash(seed + s.Args[0] + uint64(s.Op)<<56)
	}
	r := rng.New(seed, 0)
	var cost uint64
	for _, length := range repeatLengths {
		if cost == 0 && r.OneIn(length.oneIn) {
			cost = length.cost
		}
	}
	if cost > 0 { // a run of large blocks is slow, so it can afford more
		cost = max(cost, m.env.Work()>>9)
	}
	steps := uint64(len(m.history))
	if steps > shortRun {
		if cost == 0 {
			return script.Step{}, false
		}
		length := r.Spread(2, longestCycle)
		if r.OneIn(8) { // for a leak that needs many blocks live
			length = longestHistory
		}
		steps = m.reachBack(length)
	}
	cycle := cycleOf(m.history, steps)
	if len(cycle) == 0 {
		return script.Step{}, false
	}
	return repeatStep(steps, max(cost/m.costOf(cycle), leastCount)), true
}

func repeatStep(steps, count uint64) script.Step {
	return script.Step{Op: blockdef.Repeat, Args: [script.MaxArgs]uint64{steps, count}}
}

// reachBack returns how many of the last steps make a cycle of about the given length.
func (m *blockMachine) reachBack(length uint64) (steps uint64) {
	for have := uint64(0); have < length && steps < min(uint64(len(m.history)), longestHistory); {
		steps++
		switch m.history[uint64(len(m.history))-steps].Op.Role() {
		case script.Defines:
			have += 2 // with its free
		case script.Plain:
			have++
		case script.Uses: // it counts only if its block does
		}
	}
	return steps
}

// planFollowUp plans a longer repeat, after one in which the footprint was still rising, and reports
// whether there is one. A script's own short repeat is left at that, or each try at lowering a count
// would take as long as the failure.
func (m *blockMachine) planFollowUp(steps, count uint64, cycle []madeStep, grown uint64) bool {
	next := 4 * count
	if count <= collectingCount {
		next *= 4 // these are quick, but for the readings
	}
	// Growth that is already large goes straight to the repeat that ends it, so that little is lost before.
	if count < leakCount && (next > leakCount/2 || m.contents && grown > mostGrowth/32) {
		next = leakCount
	}
	// Where a large cycle loses much, memory would run out before it could be told from a cache.
	hopeless := m.contents && min(grown/count, grantedBytes(cycle)) > 2*mostGrowth/leakCountIfHuge
	// A cycle whose large blocks would make the verdict slow is left to the probes, unless it is as short as theirs.
	cost := m.costOf(cycle)
	slow := len(cycle) > shortRun && cost > uint64(len(cycle))+longestCycle
	if m.teardown != stageRepeat && count < leakCount || next*cost > mostCost || slow || hopeless {
		return false
	}
	if m.probes.next > 0 && count == collectingCount {
		m.probes.rising++
	}
	m.followUp = repeatStep(steps, next)
	return true
}

// aimRepeat chooses a number of a repeat that an engine has drawn. A cheap cycle gets a count that decides.
func (m *blockMachine) aimRepeat(s *script.Step, i int, c machine.Choice) uint64 {
	if s.Op.ArgKind(i) == script.Count {
		return m.reachBack(2 + c.N%longestCycle)
	}
	if m.costOf(cycleOf(m.history, s.Args[0])) <= shortRun {
		return leakCount
	}
	return leastCount
}
