package blocks

import (
	"math"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps that ask for memory, and the rules on what they are given.

func (m *blockMachine) alloc(name script.Name, size, align uint64) (machine.Outcome, *machine.Violation) {
	if m.named(name) != 0 || len(m.live) >= m.p.MaxBlocks || !m.allows(size) {
		return machine.Skipped, nil
	}
	m.forgetFreed()
	s := m.newSlot()
	if err := m.driver.alloc(s, size, align); err != nil {
		m.giveBack(s)
		if align == 0 && m.recovery.expects(size) {
			if v := m.soft(m.recovery.broken(size, err)); v != nil {
				return machine.Refused, v
			}
		}
		return machine.Refused, m.refused(size, align, err)
	}
	if m.recovery.granted(size, align) {
		m.env.Count(counterRecovered, 1)
	}
	if size == 0 {
		align = 0 // an empty block has no alignment for Realloc to keep
	}
	m.blocks[s] = block{name: name, size: size, align: align}
	m.enrol(s)
	m.hints.touched = s
	m.hints.remember(size)
	bytes, v := m.admit(s, align, nil)
	if v == nil && m.p.Zeroed && len(bytes) > 0 {
		v = m.checkZeroed(s, bytes[:size])
	}
	if v == nil {
		m.paint(s, bytes)
	}
	return machine.Done, v
}

func (m *blockMachine) realloc(s slot, size uint64) (machine.Outcome, *machine.Violation) {
	// In a ring, a block that has been reallocated might be the oldest or the newest.
	if !m.canRealloc || !m.mayGo(s) || m.p.FreeOrder == OldestFirst && len(m.live) > 1 || !m.allows(size) {
		return machine.Skipped, nil
	}
	if v := m.inspect(s); v != nil {
		return machine.Done, v
	}
	m.forgetFreed()
	m.hints.touched = s
	old, was := m.blocks[s], m.layout.places[s]
	if err := m.driver.realloc(s, size); err != nil {
		if v := m.refused(size, old.align, err); v != nil {
			return machine.Refused, adviseIfEmpty(&old, v)
		}
		return machine.Refused, m.inspect(s)
	}
	m.recovery.disturb()
	m.evict(s)
	if !m.canFree {
		m.leaked += old.size
	}
	b, align, from := &m.blocks[s], uint64(0), &was
	if b.size = size; size == 0 {
		b.align = 0
	}
	if m.p.ReallocKeepsAlign {
		align = b.align
	}
	if old.length == 0 {
		from = &place{}
	}
	bytes, v := m.admit(s, align, from)
	if v != nil {
		return machine.Done, v
	}
	if old.length > 0 && b.length > 0 && m.layout.places[s].start != was.start {
		m.countMove(align)
	}
	if kept := min(old.size, size); kept > 0 && m.contents {
		if v := m.verify(s, bytes[:kept], &old, "realloc did not keep"); v != nil {
			return machine.Done, v
		}
	}
	m.paint(s, bytes)
	return machine.Done, nil
}

// adviseIfEmpty points out that the call that went wrong was on a block of no bytes.
func adviseIfEmpty(b *block, v *machine.Violation) *machine.Violation {
	if b.size == 0 {
		v.Advice = "The block was empty. The promise NoZeroSize keeps out requests for 0 bytes, by Realloc too."
	}
	return v
}

func (m *blockMachine) countMove(align uint64) {
	m.env.Count(counterMoved, 1)
	if align > 1 {
		m.env.Count(counterKeptAlign, 1)
	}
}

// refused judges a refusal.
func (m *blockMachine) refused(size, align uint64, err error) *machine.Violation {
	m.note("refused")
	m.env.Count(counterRefused, 1)
	if size == 0 {
		return nil
	}
	m.hints.refused = size
	if !m.p.Bounded {
		v := blockdef.RuleRefusal.Broke("a request for %s was refused: %v", bytesOf(size), err)
		v.Advice = "The promise Bounded turns this rule off, and MaxSize and MaxBlocks keep requests within limits."
		return m.soft(v)
	}
	if size == 1 && align <= 1 && len(m.live) > 0 {
		m.env.Count(counterFull, 1)
	}
	return m.judgeRefusal(size, align, err)
}

// admit judges where a block has been put, enters it in the layout, and returns the bytes that the
// caller may use. from is nil for a new block, and otherwise the place that it had.
func (m *blockMachine) admit(s slot, align uint64, from *place) ([]byte, *machine.Violation) {
	b := &m.blocks[s]
	b.length = 0
	if b.size == 0 && (!m.heap || !m.p.OwnsCap) {
		m.note("empty")
		return nil, nil
	}
	address, bytes := m.locate(s)
	if m.contents && uint64(len(bytes)) < b.size {
		return nil, blockdef.RuleShort.Broke("%s has %d bytes, where %d were asked for", b.name, len(bytes), b.size).Blaming(b.name)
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
		m.note("empty")
		return nil, nil
	}
	end := start + length
	if sketch := m.env.Picture; sketch != nil && b.name != 0 {
		sketch.Note("at " + m.position(start))
		sketch.Place(b.name, start, end)
	}
	if !inside || m.p.Bounded && b.size > m.capacity-min(m.liveBytes, m.capacity) && !m.region {
		return nil, m.outOfBounds(s, start, end, inside)
	}
	prev := m.layout.before(start)
	if other := m.layout.collision(prev, start, end); other != 0 {
		return nil, m.overlap(s, other, start, end)
	}
	if want := max(align, m.p.Align); address&(want-1) != 0 && b.size > 0 {
		if v := m.soft(m.misaligned(s, start, end, align, from != nil)); v != nil {
			return nil, v
		}
	}
	taken, v := m.judgePlace(s, prev, start, align, from)
	if v != nil {
		return nil, v
	}
	m.layout.add(s, prev, start, end, taken)
	b.length = length
	m.countGrant(b)
	return bytes, nil
}

func (m *blockMachine) countGrant(b *block) {
	m.liveBytes += b.size
	m.sweepCost += m.costToVerify(b.length)
	if b.size > 0 {
		m.env.Count(counterGranted, 1)
	}
	m.env.Peak(counterLive, len(m.live))
	m.env.Peak(counterBytes, int(min(m.liveBytes, math.MaxInt)))
	if m.region && m.layout.widest() <= m.p.Overhead {
		m.env.Count(counterFull, 1)
	}
}

// evict takes a block out of the layout.
func (m *blockMachine) evict(s slot) {
	b := &m.blocks[s]
	if b.length == 0 {
		return
	}
	m.layout.remove(s)
	m.liveBytes -= b.size
	m.sweepCost -= m.costToVerify(b.length)
	m.hints.refused, b.length = 0, 0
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
	return v.Blaming(b.name)
}

func (m *blockMachine) overlap(s, other slot, start, end uint64) *machine.Violation {
	v := blockdef.RuleOverlap.Broke("%s runs into %s", m.describe(s, start, end), m.describePlaced(other))
	if o := &m.layout.places[other]; m.p.OwnsCap && (start+m.blocks[s].size <= o.start || o.start+m.blocks[other].size <= start) {
		v.Message += ", counting capacity"
		v.Under(blockdef.PromiseOwnsCap)
	}
	return v.Blaming(m.blocks[s].name, m.blocks[other].name)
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
	return v.Blaming(m.blocks[s].name)
}
