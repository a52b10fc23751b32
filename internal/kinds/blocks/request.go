package blocks

import (
	"cmp"
	"errors"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps that ask for memory.

func (m *blockMachine) alloc(name script.Name, size, align uint64) (machine.Outcome, *machine.Violation) {
	if m.named(name) != 0 || len(m.live) >= m.p.MaxBlocks || !m.allows(size) {
		return machine.Skipped, nil
	}
	m.forgetFreed()
	s := m.newSlot()
	if err := m.driver.alloc(s, size, align); err != nil {
		m.releaseSlot(s)
		if m.p.Recovers && align == 0 && m.recovery.expects(m.trueStep(size)) {
			if v := m.env.UnlessIgnored(m.recovery.violation(err).ShownBy("%s", refusedAs(err))); v != nil {
				return machine.Refused, v
			}
		}
		return machine.Refused, m.refused(size, align, err)
	}
	if m.p.Recovers && m.recovery.granted(m.trueStep(size), size, align) {
		m.env.Count(counterRecovered, 1)
	}
	if size == 0 {
		align = 0 // an empty block has no alignment for Realloc to keep
	}
	m.blocks[s] = block{name: name, size: size, align: align}
	return machine.Done, m.admit(s, nil)
}

// admit makes a new block live, judges it and fills it. from is as in judgeAndPlace.
func (m *blockMachine) admit(s slot, from *place) *machine.Violation {
	b := &m.blocks[s]
	m.addLive(s)
	m.hints.touched = s
	m.hints.remember(b.size)
	return m.judgeAndFill(s, from, true)
}

// judgeAndFill is for a block whose contents are not known. fresh says that it is new.
func (m *blockMachine) judgeAndFill(s slot, from *place, fresh bool) *machine.Violation {
	b := &m.blocks[s]
	bytes, v := m.judgeAndPlace(s, b.align, from)
	if v == nil && fresh && m.p.Zeroed && len(bytes) > 0 {
		v = m.checkZeroed(s, bytes[:b.size])
	}
	if v == nil {
		m.fillBlock(s, bytes)
	}
	return v
}

// realloc calls ReallocAligned, or Realloc if newAlign is 0.
func (m *blockMachine) realloc(s slot, size, newAlign uint64) (machine.Outcome, *machine.Violation) {
	// In a ring, a block that has been reallocated might be the oldest or the newest.
	if !m.mayFree(s) || m.p.FreeOrder == OldestFirst && len(m.live) > 1 || !m.allows(size) {
		return machine.Skipped, nil
	}
	if v := m.inspect(s); v != nil {
		return machine.Done, beforeCall(v)
	}
	m.forgetFreed()
	m.hints.touched = s
	old, was := m.blocks[s], m.layout.places[s]
	if err := m.driver.realloc(s, size, newAlign); err != nil {
		if v := m.refused(size, cmp.Or(newAlign, old.align), err); v != nil {
			return machine.Refused, adviseIfEmpty(&old, v)
		}
		return machine.Refused, m.inspect(s)
	}
	m.recovery.blocksChanged()
	m.unplace(s)
	return machine.Done, m.judgeRealloc(s, &old, &was, size, newAlign)
}

// judgeRealloc judges and places a block that has been given a new size. old and was are what it has been.
func (m *blockMachine) judgeRealloc(s slot, old *block, was *place, size, newAlign uint64) *machine.Violation {
	if !m.canFree {
		m.leaked += old.size
	}
	b, align, from := &m.blocks[s], uint64(0), was
	if b.size, b.align = size, cmp.Or(newAlign, b.align); size == 0 {
		b.align = 0
	}
	if m.p.ReallocKeepsAlign || newAlign != 0 {
		align = b.align
	}
	if old.length == 0 {
		from = &place{}
	}
	bytes, v := m.judgeAndPlace(s, align, from)
	if v != nil {
		if newAlign != 0 && v.Promise == blockdef.PromiseReallocKeepsAlign {
			v.Promise, v.Advice = "", "" // the call itself asked for that alignment
		}
		return v
	}
	if old.length > 0 && b.length > 0 && m.layout.places[s].start != was.start {
		m.countMove(align > 1 && newAlign == 0)
	}
	if kept := min(old.size, size); kept > 0 && m.contents {
		if v := m.verify(s, bytes[:kept], old, "realloc did not keep"); v != nil {
			return v.ShownBy("%s && !bytes.HasPrefix(%s, %s[:%d])", m.grantedCode(b.name), m.target.bytesCode(b.name), copyVar(b.name), kept)
		}
	}
	m.fillBlock(s, bytes)
	return nil
}

// adviseIfEmpty points out that the call that went wrong was on a block of no bytes.
func adviseIfEmpty(b *block, v *machine.Violation) *machine.Violation {
	if b.size == 0 {
		v.Advice = "The block was empty. The promise NoZeroSize keeps out requests for 0 bytes, by Realloc too."
	}
	return v
}

func (m *blockMachine) countMove(keptAlign bool) {
	m.env.Count(counterMoved, 1)
	if keptAlign {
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
	if m.askingHuge && !systemHasRoom(size) {
		return nil
	}
	m.hints.refused = size
	if !m.p.Bounded {
		v := blockdef.RuleRefusal.Broke("a request for %s was refused: %v", bytesOf(size), err).ShownBy("%s", refusedAs(err))
		v.Advice = "The promise Bounded turns this rule off, and MaxSize and MaxBlocks keep requests within limits."
		return m.env.UnlessIgnored(v)
	}
	if size == 1 && align <= 1 && len(m.live) > 0 {
		m.env.Count(counterFull, 1)
	}
	if m.owesFull(size, align) {
		m.env.Count(counterFullError, 1)
		if v := m.judgeError("", size, err); v != nil {
			return v
		}
	}
	return m.judgeRefusal(size, align, err)
}

// owesFull reports whether a request may be refused only with the error Full.
func (m *blockMachine) owesFull(size, align uint64) bool {
	return m.p.Full != nil && sat.Add(m.p.need(size), max(sat.Sub(align, 1), m.alignPadding)) <= m.capacity
}

// judgeError checks that a refusal is the error Full. where begins the message. Any goroutine may call it.
func (m *blockMachine) judgeError(where string, size uint64, err error) *machine.Violation {
	if errors.Is(err, m.p.Full) {
		return nil
	}
	v := blockdef.RuleRefusal.Broke("%sa request for %s was refused with %q, which by errors.Is is not %q", where, bytesOf(size), err, m.p.Full)
	if v.Shown = refusedAs(err); !errors.Is(err, errNilSlice) {
		v.Shown += " && !isFull(err)"
	}
	return m.env.UnlessIgnored(v.Under(blockdef.PromiseFull))
}
