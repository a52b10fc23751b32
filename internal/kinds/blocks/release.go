package blocks

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
)

// The steps that give memory back.

// mayFree reports whether a block is live, and FreeOrder lets it be freed next.
func (m *blockMachine) mayFree(s slot) bool {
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
	if !m.canFree || !m.mayFree(s) {
		return machine.Skipped, nil
	}
	if v := m.inspect(s); v != nil {
		return machine.Done, beforeCall(v)
	}
	b := &m.blocks[s]
	if err := m.driver.free(s); err != nil {
		return machine.Done, adviseIfEmpty(b, blockdef.RuleFree.Broke("%s is live, and Free rejected it: %v", b.name, err).Blaming(b.name).ShownBy("err != nil"))
	}
	m.noteFreed(s)
	m.unplace(s)
	m.removeLive(s)
	if m.p.RejectsBadFree && b.size > 0 {
		m.freed = append(m.freed, s)
	} else {
		m.dropSlot(s)
	}
	if m.recovery.blocksChanged(); len(m.live) == 0 {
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
		return machine.Done, blockdef.RuleBadFree.Broke("a second Free of %s returned no error", name).Under(blockdef.PromiseRejectsBadFree).Blaming(name).ShownBy("err == nil")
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
		return machine.Done, beforeCall(v)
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
		m.removeLive(s)
		m.dropSlot(s)
	}
	m.layout.clear()
	m.liveBytes, m.hugeBytes, m.leaked, m.auditCost, m.hints.refused = 0, 0, 0, 0, 0
	m.recovery.blocksChanged()
}
