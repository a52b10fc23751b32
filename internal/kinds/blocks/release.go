package blocks

import (
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
)

// The steps that give memory back, and those on the target as a whole.

// mayGo reports whether a block is live, and its turn has come.
func (m *blockMachine) mayGo(s slot) bool {
	switch {
	case s == 0 || m.blocks[s].index < 0:
		return false
	case m.p.FreeOrder == OldestFirst:
		return s == m.oldest() && !m.unordered
	case m.p.FreeOrder == NewestFirst:
		return s == m.newest() && !m.unordered
	}
	return true
}

func (m *blockMachine) free(s slot) (machine.Outcome, *machine.Violation) {
	if !m.canFree || !m.mayGo(s) {
		return machine.Skipped, nil
	}
	if v := m.inspect(s); v != nil {
		return machine.Done, v
	}
	b := &m.blocks[s]
	if err := m.driver.free(s); err != nil {
		return machine.Done, adviseIfEmpty(b, blockdef.RuleFree.Broke("%s is live, and Free rejected it: %v", b.name, err).Blaming(b.name))
	}
	m.noteDeparture(s)
	m.evict(s)
	m.strike(s)
	if m.p.RejectsBadFree && b.size > 0 {
		m.freed = append(m.freed, s)
	} else {
		m.dropSlot(s)
	}
	if m.recovery.disturb(); len(m.live) == 0 {
		m.emptied()
		m.recovery.emptied()
	}
	return machine.Done, nil
}

func (m *blockMachine) refree(s slot) (machine.Outcome, *machine.Violation) {
	if s == 0 || m.blocks[s].index != justFreed || m.env.Ignores(blockdef.RuleBadFree) {
		return machine.Skipped, nil
	}
	if m.driver.free(s) == nil {
		name := m.blocks[s].name
		return machine.Done, blockdef.RuleBadFree.Broke("a second Free of %s returned no error", name).Under(blockdef.PromiseRejectsBadFree).Blaming(name)
	}
	m.note("rejected")
	m.env.Count(counterRefreed, 1)
	return machine.Done, nil
}

func (m *blockMachine) resetAll() (machine.Outcome, *machine.Violation) {
	if m.reset == nil {
		return machine.Skipped, nil
	}
	if v := m.Audit(); v != nil {
		return machine.Done, v
	}
	m.reset()
	m.dropAll()
	m.recovery.emptied()
	return machine.Done, nil
}

// dropAll forgets every block.
func (m *blockMachine) dropAll() {
	m.forgetFreed()
	if len(m.live) > 0 {
		m.emptied()
	}
	for len(m.live) > 0 {
		s := m.live[len(m.live)-1]
		if m.env.Picture != nil {
			m.env.Picture.Remove(m.blocks[s].name)
		}
		m.strike(s)
		m.dropSlot(s)
	}
	m.layout.clear()
	m.liveBytes, m.leaked, m.sweepCost, m.hints.refused = 0, 0, 0, 0
	m.recovery.disturb()
}

// workPerBlock is what a call that may visit every block is taken to cost for each.
const workPerBlock = 32

func (m *blockMachine) validateAll() (machine.Outcome, *machine.Violation) {
	if m.validate == nil {
		return machine.Skipped, nil
	}
	m.env.AddWork(workPerBlock * uint64(len(m.live)))
	if err := m.validate(); err != nil {
		return machine.Done, m.soft(commondef.RuleValidate.Broke("%v", err))
	}
	return machine.Done, nil
}

func (m *blockMachine) act(a *action.Action, arg uint64) (machine.Outcome, *machine.Violation) {
	if a == nil || arg > m.p.MaxSize {
		return machine.Skipped, nil
	}
	if a.Resets {
		if v := m.Audit(); v != nil {
			return machine.Done, v
		}
	}
	m.forgetFreed()
	m.recovery.interrupt()
	m.env.AddWork(4 * workPerBlock * uint64(len(m.live)))
	if err := a.Run(arg); err != nil {
		return machine.Done, commondef.RuleAction.Broke("%s(%d) failed: %v", a.Name, arg, err)
	}
	switch {
	case a.Resets:
		m.dropAll()
	case !m.heap:
		return machine.Done, m.relocate()
	}
	return machine.Done, nil
}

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
		m.evict(s)
	}
	// Nothing says whether a remainder that stayed with its block is still there.
	m.vague = m.vague || m.p.MinHole > 1 && len(m.live) > 0
	for _, s := range moved {
		var align uint64
		if m.p.ReallocKeepsAlign {
			align = m.blocks[s].align
		}
		if _, v := m.admit(s, align, &place{}); v != nil {
			return v
		}
		m.countMove(align)
	}
	m.note("")
	for _, s := range moved {
		if v := m.inspect(s); v != nil {
			return v
		}
	}
	return nil
}

// closeAll closes the target, once every block that can be given back has been.
func (m *blockMachine) closeAll() (machine.Outcome, *machine.Violation) {
	if m.close == nil || len(m.live) > 0 && (m.canFree || m.reset != nil) {
		return machine.Skipped, nil
	}
	if v := m.Audit(); v != nil {
		return machine.Done, v
	}
	m.closed = true
	m.dropAll()
	if err := m.close(); err != nil {
		return machine.Done, m.soft(commondef.RuleClose.Broke("%v", err))
	}
	return machine.Done, nil
}

// Abort closes the target as it stands.
func (m *blockMachine) Abort() {
	if m.poisoned {
		return
	}
	closed, closeTarget := m.closed, m.close
	m.release() // before the memory is unmapped, so that the collector never sees a dangling slice
	if !closed && closeTarget != nil {
		_ = closeTarget() // a broken target's error adds nothing to the finding
	}
	m.retire()
}

// retire keeps the machine's buffers for another instance.
func (m *blockMachine) retire() {
	m.release()
	m.state = state{instance: instance{driver: m.driver}}
	m.target.spare.Put(m)
}
