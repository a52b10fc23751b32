// Package blocks is the machine for allocators: those that hand out memory (heaps) and those that
// hand out offsets (ranges). It holds the rules that their promises turn on.
//
// A driver calls the target. The machine keeps each block in a numbered slot: a blockTable finds it by
// name and by age, and a layout by address, with the holes between. Every block is filled with a
// pattern that is checked when it is next used, and in audits of all the live blocks.
package blocks

import (
	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A blockMachine is one instance of an allocator, and what it should hold.
type blockMachine struct {
	target *target
	p      *Promises
	verbs  []machine.Verb
	small  smallValues
	blockTable
	layout   layout
	freed    []slot // the blocks freed since the last request, if RejectsBadFree lets them be freed again
	recovery recovery
	history  []madeStep // the last steps, if there is a Footprint
	state
}

// state is the part of a machine that starts from nothing with each instance.
type state struct {
	instance
	env          *machine.Env
	timeline     *waiting.Timeline // nil on the real clock and under a scheduler
	capacity     uint64            // the most that the live sizes may sum to, with Bounded
	alignPadding uint64            // padding that any block may need for Align

	liveBytes     uint64 // the sum of the live sizes
	hugeBytes     uint64 // the part of that in a block above mostMemory, which is hardly touched
	hugeAllowed   bool   // it has the steps that ask for such a block
	hadHuge       bool   // it has granted one
	askingHuge    bool   // the step in progress asks for one
	leaked        uint64 // real memory that Realloc has left behind, where there is no Free
	holesUnknown  bool   // the promises do not say where the holes are, so Fit waits until it is empty
	unordered     bool   // a race has made blocks whose order nobody knows, so none can be freed
	lastSalt      uint32 // of the block last filled
	auditCredit   uint64 // grows with each step, and an audit is made when it reaches auditCost
	auditCost     uint64 // of checking every live block, in bytes
	hints         hints
	spread        spread
	repeated      bool        // the last step was a repeat
	followUp      script.Step // the longer repeat that it calls for, if any
	probing       bool        // teardown has gone on from the run's last steps to probes
	probes        probes
	hasGarbage    bool // a collection has changed the footprint, so readings without one cannot be compared
	noGarbage     bool // the first collection made no difference to it
	teardown      teardownStage
	teardownAsked int // how many of recovery.firstSizes teardown has asked for
	closed        bool
	workersStuck  bool // a race's goroutines may still be inside the target
}

func (m *blockMachine) begin(env *machine.Env, timeline *waiting.Timeline, in instance, capacity uint64) {
	m.state = state{instance: in, env: env, timeline: timeline, capacity: capacity}
	if env.Scheduler != nil {
		m.footprint = nil // a leak takes thousands of calls to show, and each schedule would repeat them
	}
	if in.region {
		m.capacity = in.size
	}
	if m.p.Granule%m.p.Align != 0 || (in.base+m.p.Overhead)%m.p.Align != 0 {
		m.alignPadding = m.p.Align - 1
	}
	m.clearTable()
	m.layout.begin(in.size, in.mapped, m.p.Fit == BestFit)
	m.freed, m.history = m.freed[:0], m.history[:0]
	m.recovery.begin(m.p.Recovers)
	m.hugeAllowed = env.Scheduler == nil && m.target.leavesHugeAlone && m.largestHuge() > 0
	m.listVerbs()
	if env.Picture != nil && in.region {
		env.Picture.Region(in.size)
	}
	if env.Picture != nil && in.mapped && !m.heap {
		env.Picture.Offsets(in.base)
	}
}

// Apply makes one step.
func (m *blockMachine) Apply(s *script.Step) (outcome machine.Outcome, v *machine.Violation) {
	if m.closed {
		return machine.Skipped, nil
	}
	if m.timeline.Outside() && !keepsRealTime(s.Op) {
		return m.applyInTime(s)
	}
	switch s.Op {
	case blockdef.Alloc:
		outcome, v = m.alloc(s.Name, s.Args[0], 0)
	case blockdef.Aligned:
		if m.canAlign && m.allowsAlign(s.Args[1]) {
			outcome, v = m.alloc(s.Name, s.Args[0], s.Args[1])
		}
	case blockdef.AllocAt:
		outcome, v = m.allocNamed(s.Name, s.Args[0], s.Args[1])
	case blockdef.Realloc:
		if m.canRealloc {
			outcome, v = m.realloc(m.named(s.Name), s.Args[0], 0)
		}
	case blockdef.ReallocAligned:
		if m.canReallocAligned && m.allowsAlign(s.Args[1]) {
			outcome, v = m.realloc(m.named(s.Name), s.Args[0], s.Args[1])
		}
	case blockdef.AllocHuge, blockdef.ReallocHuge:
		outcome, v = m.requestHuge(s)
		return outcome, unshownIfNameless(v)
	case blockdef.Repeat:
		return m.repeat(s.Args[0], s.Args[1])
	case blockdef.Free:
		outcome, v = m.free(m.named(s.Name))
	case blockdef.Refree:
		outcome, v = m.refree(m.named(s.Name))
	case blockdef.Reset:
		outcome, v = m.resetAll()
	case commondef.Validate:
		outcome, v = m.validateAll()
	case commondef.Action:
		outcome, v = m.runAction(action.Find(m.extra, s.Label), s.Args[0])
	case commondef.Race:
		outcome, v = m.race(s.Args[0], s.Args[1], s.Args[2])
	case commondef.Wait:
		return m.wait(s.Args[0])
	case commondef.Collect:
		return m.collect()
	case commondef.Close:
		return m.closeAll()
	}
	if v != nil || outcome == machine.Skipped {
		return outcome, unshownIfNameless(v)
	}
	if m.env.Observed != nil {
		m.observe(s, m.env.Observed)
	}
	if m.footprint != nil {
		m.addToHistory(s, outcome)
	}
	if m.contents {
		v = m.auditIfDue()
	}
	return outcome, v
}

func (m *blockMachine) allowsAlign(align uint64) bool {
	return align != 0 && align&(align-1) == 0 && align <= m.p.MaxAlign
}

// allows reports whether the promises and the limit on real memory allow a request.
func (m *blockMachine) allows(size uint64) bool {
	switch {
	case size == 0:
		return !m.p.NoZeroSize
	case size > m.p.MaxSize, m.env.Looping && m.spread.count > mostSpread:
	case !m.contents || m.target.anyMemory || m.askingHuge || m.p.Bounded && size > m.capacity:
		return true
	case sat.Add(m.liveBytes-m.hugeBytes+m.leaked, size) <= mostMemory:
		return true
	}
	m.env.Count(counterTooBig, 1)
	return false
}

func (m *blockMachine) newSlot() slot {
	s := m.takeSlot()
	if int(s) == len(m.blocks)-1 {
		m.reserve(len(m.blocks))
		m.layout.reserve(len(m.blocks))
	}
	return s
}

func (m *blockMachine) dropSlot(s slot) {
	m.forget(s)
	m.releaseSlot(s)
}

// forgetFreed ends the time in which the freed blocks may be freed again.
func (m *blockMachine) forgetFreed() {
	for _, s := range m.freed {
		m.dropSlot(s)
	}
	m.freed = m.freed[:0]
}

// emptied is called when the last block has gone.
func (m *blockMachine) emptied() {
	m.holesUnknown, m.unordered = false, false
	m.env.Count(counterEmptied, 1)
}
