package blocks

import (
	"math"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
)

// The rules on where a block is put: length, bounds, overlap and alignment.

// judgeAndPlace judges where a block has been put, enters it in the layout, and returns the bytes that
// the caller may use. from is nil for a new block whose hole the target chose, and otherwise the place
// that it had, which may be empty.
func (m *blockMachine) judgeAndPlace(s slot, align uint64, from *place) ([]byte, *machine.Violation) {
	b := &m.blocks[s]
	b.length = 0
	if b.size == 0 && (!m.heap || !m.p.OwnsCap) && m.target.cStep == nil {
		m.note("empty")
		return nil, nil
	}
	address, bytes := m.locate(s)
	if m.contents && uint64(len(bytes)) < b.size {
		return nil, blockdef.RuleShort.Broke("%s has %d bytes, where %d were asked for", b.name, len(bytes), b.size).Blaming(b.name).
			ShownBy("%s && len(%s) < %d", m.grantedCode(b.name), m.target.bytesCode(b.name), b.size)
	}
	length := b.size
	switch {
	case m.heap && m.p.OwnsCap:
		if cap(bytes) > len(bytes) {
			m.env.Count(counterCap, 1)
		}
		bytes = bytes[:cap(bytes)]
		fallthrough
	case m.heap:
		length = uint64(len(bytes))
	case m.contents:
		bytes = bytes[:length]
	}
	start := address - m.base
	inside := start <= m.size && length <= m.size-start
	if b.size == 0 && (length == 0 || !inside) {
		return nil, m.placeEmpty(s, address)
	}
	end := start + length
	if picture := m.env.Picture; picture != nil && b.name != 0 {
		picture.Note("at " + m.position(start))
		picture.Place(b.name, start, end)
	}
	if !inside || m.p.Bounded && b.size > m.capacity-min(m.liveBytes, m.capacity) && !m.region {
		return nil, m.outOfBounds(s, start, end, inside)
	}
	prev := m.layout.before(start)
	if other := m.layout.collision(prev, start, end); other != 0 {
		return nil, m.overlap(s, other, start, end)
	}
	if want := max(align, m.p.Align); address&(want-1) != 0 && b.size > 0 {
		if v := m.env.UnlessIgnored(m.misaligned(s, start, end, align, from != nil)); v != nil {
			return nil, v
		}
	}
	taken, v := m.judgeHole(s, prev, start, align, from)
	if v != nil {
		return nil, v
	}
	m.layout.add(s, prev, start, end, taken)
	if m.env.Looping && m.contents && !m.region {
		m.spread.add(address, length)
	}
	b.length = length
	m.countGrant(b)
	return bytes, nil
}

func (m *blockMachine) countGrant(b *block) {
	if m.liveBytes += b.size; m.isHuge(b.size) {
		m.hugeBytes, m.hadHuge = m.hugeBytes+b.size, true
		m.env.Count(counterHuge, 1)
	}
	m.auditCost += m.costToVerify(b.length)
	if b.size > 0 {
		m.env.Count(counterGranted, 1)
	}
	m.env.Peak(counterLive, len(m.live))
	m.env.Peak(counterBytes, int(min(m.liveBytes, math.MaxInt)))
	if m.region && m.layout.widest() <= m.p.Overhead {
		m.env.Count(counterFull, 1)
	}
}

// unplace takes a block out of the layout.
func (m *blockMachine) unplace(s slot) {
	b := &m.blocks[s]
	if b.length == 0 && !b.point {
		return
	}
	m.layout.remove(s)
	if m.liveBytes -= b.size; m.isHuge(b.size) {
		m.hugeBytes -= b.size
	}
	if !b.point {
		m.auditCost -= m.costToVerify(b.length)
	}
	m.hints.refused, b.length, b.point = 0, 0, false
	if m.env.Picture != nil {
		m.env.Picture.Remove(b.name)
	}
}

func (m *blockMachine) outOfBounds(s slot, start, end uint64, inside bool) *machine.Violation {
	b := &m.blocks[s]
	var v *machine.Violation
	switch {
	case inside:
		v = blockdef.RuleBounds.Broke("%s was granted %d bytes with %d live, in a capacity of %d", b.name, b.size, m.liveBytes, m.capacity).Under(blockdef.PromiseBounded)
	case end-start > m.size && m.region:
		v = blockdef.RuleBounds.Broke("%s was granted %d bytes, in a region of %d", b.name, end-start, m.size)
	case m.heap && start > m.size && -start > m.size && start-m.size > m.size:
		v = blockdef.RuleBounds.Broke("%s lies outside Memory, at address %#x", b.name, start+m.base)
	default:
		v = blockdef.RuleBounds.Broke("%s does not lie inside the region %s", m.describe(s, start, end), m.span(0, m.size))
	}
	return v.Blaming(b.name).ShownBy("%s", m.outOfBoundsCode(b, inside))
}

func (m *blockMachine) overlap(s, other slot, start, end uint64) *machine.Violation {
	if m.blocks[s].point || m.blocks[other].point {
		return m.emptyOverlap(s, other, start, end)
	}
	v := blockdef.RuleOverlap.Broke("%s runs into %s", m.describe(s, start, end), m.describePlaced(other))
	if o := &m.layout.places[other]; m.p.OwnsCap && (start+m.blocks[s].size <= o.start || o.start+m.blocks[other].size <= start) {
		v.Message += ", counting capacity"
		v.Under(blockdef.PromiseOwnsCap)
	}
	return v.Blaming(m.blocks[s].name, m.blocks[other].name).ShownBy("%s", m.overlapCode(&m.blocks[s], &m.blocks[other]))
}

func (m *blockMachine) misaligned(s slot, start, end, align uint64, moved bool) *machine.Violation {
	want := max(align, m.p.Align)
	v := blockdef.RuleAlignment.Broke("%s is %d past a multiple of %d", m.describe(s, start, end), (start+m.base)%want, want)
	switch {
	case align < want:
		v.Under(blockdef.PromiseAlign)
	case moved:
		v.Under(blockdef.PromiseReallocKeepsAlign)
	}
	name := m.blocks[s].name
	return v.Blaming(name).ShownBy("err == nil && %s%%%d != 0", m.target.addressCode(name), want)
}
