package blocks

import (
	"cmp"
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
)

// The steps that run code which the user supplies for the whole target: Validate and the actions.

// workPerBlock is the work counted for each live block, in a call that may visit them all.
const workPerBlock = 32

func (m *blockMachine) validateAll() (machine.Outcome, *machine.Violation) {
	if m.validate == nil {
		return machine.Skipped, nil
	}
	m.env.AddWork(workPerBlock * uint64(len(m.live)))
	if err := m.validate(); err != nil {
		return machine.Done, m.env.UnlessIgnored(commondef.RuleValidate.Broke("%v", err).ShownBy("err != nil"))
	}
	return machine.Done, nil
}

func (m *blockMachine) runAction(a *action.Action, arg uint64) (machine.Outcome, *machine.Violation) {
	if a == nil || arg > cmp.Or(a.Max, m.p.MaxSize) {
		return machine.Skipped, nil
	}
	if a.Resets {
		if v := m.Audit(); v != nil {
			return machine.Done, beforeCall(v)
		}
	}
	m.forgetFreed()
	m.recovery.actionRan()
	m.env.AddWork(4 * workPerBlock * uint64(len(m.live)))
	if err := a.Run(arg); err != nil {
		return machine.Done, commondef.RuleAction.Broke("%s(%d) failed: %v", a.Name, arg, err).ShownBy("err != nil")
	}
	switch {
	case a.Resets:
		m.dropAll()
	case !m.heap:
		return machine.Done, m.relocate()
	}
	return machine.Done, nil
}

// aimArg chooses the argument of an action that has a Max. The aims that would look at the blocks take the
// two ends by turns.
func aimArg(most uint64, c machine.Choice) uint64 {
	if c.Aim > machine.AimShare {
		c.Aim, c.N = machine.AimPlain, c.N%2*most
	}
	return c.Within(most)
}

// smallArgs returns such an action's arguments for an exhaustive check: two at each end.
func smallArgs(most uint64) []uint64 { return slices.Compact([]uint64{0, 1, max(most-1, 1), most}) }

// relocate reads every offset again, after an action that may have moved ranges.
func (m *blockMachine) relocate() *machine.Violation {
	var moved []slot
	for _, s := range m.live {
		if m.blocks[s].length == 0 {
			continue
		}
		if address, _ := m.locate(s); address-m.base != m.layout.places[s].start {
			moved = append(moved, s)
		}
	}
	for _, s := range moved {
		m.unplace(s)
	}
	// Nothing says whether a remainder that stayed with its block is still there.
	m.holesUnknown = m.holesUnknown || m.p.MinHole > 1 && len(m.live) > 0
	for _, s := range moved {
		var align uint64
		if m.p.ReallocKeepsAlign {
			align = m.blocks[s].align
		}
		if _, v := m.judgeAndPlace(s, align, &place{}); v != nil {
			return v
		}
		m.countMove(align > 1)
	}
	m.note("")
	for _, s := range moved {
		if v := m.inspect(s); v != nil {
			return v
		}
	}
	return nil
}
