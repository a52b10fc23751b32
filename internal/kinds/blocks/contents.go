package blocks

import (
	"bytes"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
)

// The rules on what blocks hold.

// checksEveryByte reports whether every byte of a block of this length is filled and checked.
func (m *blockMachine) checksEveryByte(length uint64) bool {
	return length <= shortBlock || m.env.Thorough && length <= mostMemory
}

// costToVerify returns the cost of checking a block, in bytes read.
func (m *blockMachine) costToVerify(length uint64) uint64 {
	const perBlock = 256
	if m.checksEveryByte(length) {
		return perBlock + length
	}
	return perBlock + shortBlock
}

// fillBlock gives a block a pattern that it has not had before, so that stale bytes never pass.
func (m *blockMachine) fillBlock(s slot, b []byte) {
	if len(b) == 0 {
		return
	}
	m.lastSalt++
	m.blocks[s].salt = m.lastSalt
	if m.checksEveryByte(uint64(len(b))) {
		m.env.AddWork(uint64(len(b)))
		m.heartbeatIfLong(len(b))
		fill(b, m.lastSalt, 0, len(b))
		return
	}
	if m.isHuge(m.blocks[s].size) {
		m.env.AddWork(workOfHuge)
	} else {
		m.env.AddWork(uint64(len(b)) / 8) // the target's page faults
	}
	for i := range numLines {
		at := m.lineOf(&m.blocks[s], i, len(b))
		fill(b, m.lastSalt, at, at+lineSize)
	}
}

// lineOf returns where line i of a block starts. Those of a huge block keep to its ends, since the system may
// clear megabytes for each place that is touched.
func (m *blockMachine) lineOf(b *block, i, length int) int {
	if m.isHuge(b.size) && i < numLines-1 {
		length = 8 * shortBlock
	}
	return line(i, length, b.salt)
}

func (m *blockMachine) heartbeatIfLong(length int) {
	if length > 1<<16 {
		m.env.Heartbeat()
	}
}

// verify checks that b, which may be cut short, holds the pattern of the block as it was.
// verb begins the message.
func (m *blockMachine) verify(s slot, b []byte, was *block, verb string) *machine.Violation {
	m.env.Count(counterContents, 1)
	bad := -1
	if m.checksEveryByte(was.length) {
		m.heartbeatIfLong(len(b))
		bad = mismatch(b, was.salt, 0, len(b))
	} else {
		for i := 0; i < numLines && bad < 0; i++ {
			at := m.lineOf(was, i, int(was.length))
			bad = mismatch(b, was.salt, at, min(at+lineSize, len(b)))
		}
	}
	if bad < 0 {
		return nil
	}
	v := blockdef.RuleContent.Broke("%s byte %d of %s: it is %#02x, and was %#02x",
		verb, bad, m.describePlaced(s), b[bad], patternAt(was.salt, bad, bad+1)[0])
	if m.p.OwnsCap && uint64(bad) >= was.size {
		v.Under(blockdef.PromiseOwnsCap)
	}
	return v.Blaming(was.name).ShownBy("!bytes.Equal(%s, %s)", m.target.usableCode(was.name, was.size), copyVar(was.name))
}

// inspect checks that a live block is where it was, and holds what it held.
func (m *blockMachine) inspect(s slot) *machine.Violation {
	b := &m.blocks[s]
	if b.length == 0 {
		return nil
	}
	address, held := m.locate(s)
	if start := address - m.base; start != m.layout.places[s].start {
		v := blockdef.RuleMoved.Broke("%s now has the offset %s", m.describePlaced(s), m.position(start))
		v.Advice = "Only Realloc and an Action may move a block."
		return v.Blaming(b.name).ShownBy("%s != %s", m.target.addressCode(b.name), offsetVar(b.name))
	}
	switch {
	case !m.contents:
		return nil
	case !m.heap && uint64(len(held)) < b.length:
		return blockdef.RuleShort.Broke("%s now has only %d bytes", m.describePlaced(s), len(held)).Blaming(b.name).
			ShownBy("len(%s) < %d", m.target.bytesCode(b.name), b.length)
	}
	return m.verify(s, held[:b.length], b, "something changed")
}

// Audit inspects every live block.
func (m *blockMachine) Audit() *machine.Violation {
	if m.timeline.Outside() && len(m.live) > 0 {
		return m.inTime(m.Audit)
	}
	m.auditCredit = 0
	for i, s := range m.live {
		if v := m.inspect(s); v != nil {
			return unshownIfNameless(v)
		}
		if i%1024 == 1023 {
			m.env.Heartbeat()
		}
	}
	return nil
}

// auditIfDue audits often enough to add a small, fixed cost to each step on average.
func (m *blockMachine) auditIfDue() *machine.Violation {
	if m.auditCredit += 64; m.env.Thorough {
		m.auditCredit += 448
	}
	if m.auditCredit < m.auditCost {
		return nil
	}
	return m.Audit()
}

func (m *blockMachine) checkZeroed(s slot, b []byte) *machine.Violation {
	if len(b) == 0 {
		return nil
	}
	m.env.Count(counterZeroed, 1)
	// A fast run reads both ends of a long block, where the patterns of earlier blocks begin and end.
	const end = 8 * shortBlock
	if m.checksEveryByte(uint64(len(b))) || len(b) <= 2*end {
		return m.checkZeroes(s, b, 0)
	}
	if v := m.checkZeroes(s, b[:end], 0); v != nil {
		return v
	}
	return m.checkZeroes(s, b, len(b)-end)
}

func (m *blockMachine) checkZeroes(s slot, b []byte, from int) *machine.Violation {
	if bytes.Count(b[from:], []byte{0}) == len(b)-from {
		return nil
	}
	bad := min(len(b)-len(bytes.TrimLeft(b[from:], "\x00")), len(b)-1)
	name := m.blocks[s].name
	v := blockdef.RuleZeroed.Broke("byte %d of the new block %s is %#02x", bad, m.describePlaced(s), b[bad]).Under(blockdef.PromiseZeroed)
	return m.env.UnlessIgnored(v.Blaming(name).ShownBy("err == nil && %s[%d] != 0", m.target.bytesCode(name), bad))
}
