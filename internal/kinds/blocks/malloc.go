package blocks

import (
	"math"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// ForMalloc is ForHeap for a C library's malloc family, which differs in two ways. An empty block that is
// not nil has an address, which may lie in no live block. And an alloc may stand in for another step,
// a calloc or a huge request, so the caller keeps the true step in *step while the machine applies one.
func ForMalloc(p Promises, step *script.Step, open func(capacity int) (Heap, error)) machine.Target {
	t, _ := ForHeap(p, open).(*target) // it is never anything else
	t.cStep, t.notGo = step, true
	return t
}

// trueStep returns, without its name, the step that an alloc of size stands for.
func (m *blockMachine) trueStep(size uint64) script.Step {
	if s := m.target.cStep; s != nil {
		return script.Step{Op: s.Op, Args: s.Args}
	}
	return plainAlloc(size)
}

// placeEmpty judges a block that has no bytes. That of a malloc takes the one byte at its address, which
// is never read or written.
func (m *blockMachine) placeEmpty(s slot, address uint64) *machine.Violation {
	if m.target.cStep == nil || address == 0 {
		m.note("empty")
		return nil
	}
	address = min(address, math.MaxUint64-1) // so that (void *)-1 has an end
	b := &m.blocks[s]
	b.point = true
	if picture := m.env.Picture; picture != nil {
		picture.Note("empty, at " + m.position(address))
		picture.Place(b.name, address, address+1)
	}
	prev := m.layout.before(address)
	switch other := m.layout.collision(prev, address, address+1); {
	case other == 0:
		m.layout.add(s, prev, address, address+1, room{address, address + 1})
	case m.blocks[other].point:
		// Some allocators give one marker for every empty block, and Free knows it. No memory is at stake.
		b.point = false
		m.env.Count(counterSharedEmpty, 1)
		if picture := m.env.Picture; picture != nil {
			picture.Remove(b.name)
		}
	default:
		return m.overlap(s, other, address, address+1)
	}
	return nil
}

// emptyOverlap is overlap where one of the blocks is only an address.
func (m *blockMachine) emptyOverlap(s, other slot, start, end uint64) *machine.Violation {
	empty, at, where := s, start, m.describePlaced(other)
	if !m.blocks[s].point {
		empty, at, where = other, m.layout.places[other].start, m.describe(s, start, end)
	}
	v := blockdef.RuleOverlap.Broke("the empty block %s has the address %s, which is in %s", m.blocks[empty].name, m.position(at), where)
	v.Advice = "For 0 bytes, C requires NULL or an address that no other live block has. --no-zero-size keeps such requests out."
	return v.Blaming(m.blocks[s].name, m.blocks[other].name)
}
