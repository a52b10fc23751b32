package blocks

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

func (m *blockMachine) isLive(s slot) bool {
	return s > head && int(s) < len(m.blocks) && m.blocks[s].index >= 0
}

func (m *blockMachine) neighbours(s slot) (before, after slot) {
	if m.mapped && m.blocks[s].length > 0 {
		return m.layout.places[s].prev, m.layout.places[s].next
	}
	return m.blocks[s].older, m.blocks[s].newer
}

func (m *blockMachine) noteFreed(s slot) {
	m.hints.before, m.hints.after = m.neighbours(s)
	m.hints.remember(m.blocks[s].size)
}

// Pick chooses a block.
func (m *blockMachine) Pick(op script.Op, c machine.Choice) script.Name {
	if op == blockdef.Refree {
		if len(m.freed) == 0 {
			return 0
		}
		return m.blocks[m.freed[len(m.freed)-1-int(c.N%uint64(len(m.freed)))]].name
	}
	if len(m.live) == 0 || m.closed {
		return 0
	}
	switch m.p.FreeOrder {
	case OldestFirst:
		c.Aim = machine.PickOldest
	case NewestFirst:
		c.Aim = machine.PickNewest
	}
	return m.blocks[m.pick(c)].name
}

func (m *blockMachine) pick(c machine.Choice) slot {
	s, otherwise := slot(0), m.oldest()
	switch c.Aim {
	case machine.PickOldest:
	case machine.PickNewest:
		s = m.newest()
	case machine.PickAfter:
		s = m.hints.after
	case machine.PickBefore:
		s, otherwise = m.hints.before, m.newest()
	case machine.PickAlternate:
		if m.isLive(m.hints.after) {
			_, s = m.neighbours(m.hints.after)
		}
	case machine.PickSame:
		s, otherwise = m.hints.touched, m.newest()
	default:
		s = m.anyLive(c.N)
	}
	if m.isLive(s) {
		return s
	}
	return otherwise
}

// anyLive returns the nth live block, of which there is at least one.
func (m *blockMachine) anyLive(n uint64) slot { return m.live[uint32(n)%uint32(len(m.live))] }
