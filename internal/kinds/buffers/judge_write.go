package buffers

import (
	"github.com/allocheck/allocheck/internal/kinds/buffers/bufferdef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
)

// judgeWrite checks the answer of a writing call, and puts what it took in the model.
func (m *bufferMachine) judgeWrite(c *scriptedCall) *machine.Violation {
	m.env.AddWork(workOfPiece * uint64(c.source.calls))
	if m.closed {
		return m.judgeWriteAtClose(c)
	}
	if v := c.judgeCount(c.title); v != nil {
		return v
	}
	took, had := c.moved(), c.size-len(m.pending) // had is what a reader has got already
	least, most := m.takes(c)
	fills := !m.p.Blocks && took >= m.holds-m.model.Len()
	switch {
	case took < had:
		return bufferdef.RuleCount.Broke("%s gave %s, and a reader has had %s of it", c.title(), c.result(), bytesOf(had)).ShownBy("%s", c.sameCount())
	case took > most, m.p.Blocks && !m.p.Overwrites && m.level()-(c.size-took) > m.p.mostThatFits(m.holds):
		return m.overfull(c)
	case c.mayDecline && took == 0, c.op == bufferdef.ReadFrom && fills, m.mayBeTooLong(&c.call):
	case took < least, m.p.AllOrNothing && c.op == bufferdef.Write && took > 0 && took < c.size:
		return m.stoppedShort(c)
	case c.source.broke() && c.err == nil:
		if v := m.swallowed(c, "reader"); v != nil {
			return v
		}
	case c.err != nil && took == c.size && c.size > 0 && !fills && !c.source.broke():
		if v := m.env.UnlessIgnored(m.unexpected(c)); v != nil {
			return v
		}
	}
	if took == 0 && m.model.Len() < m.holds && c.op == bufferdef.Write && c.size > 0 {
		m.env.Count(counterRefusedWhole, 1)
	}
	m.accept(c, took-had)
	m.pending = nil
	return nil
}

// takes returns the least and the most bytes that a writing call should take.
func (m *bufferMachine) takes(c *scriptedCall) (least, most int) {
	room := m.model.Capacity - m.model.Len()
	if most = m.model.Takes(c.size); c.op == bufferdef.ReadFrom && !m.p.Overwrites {
		most = min(c.size, room)
	}
	switch room = m.holds - m.model.Len(); {
	case !m.p.MayHoldMore || m.p.Blocks || c.size <= room:
		return most, most
	case m.p.AllOrNothing:
		return 0, most
	}
	return max(room, 0), most
}

// mayBeTooLong reports whether a call has stopped short as one may under Overwrites: it has filled the
// whole buffer, and gives an error where it would have to overwrite its own bytes.
func (m *bufferMachine) mayBeTooLong(c *call) bool {
	return m.p.Overwrites && c.size > m.holds && c.moved() >= m.holds && c.err != nil
}

// workOfPiece is what one call of a reader counts for in Env.AddWork.
const workOfPiece = 32

// judgeWriteAtClose is judgeWrite for a call that Close has woken, or that came after it. The first may
// have delivered more than it counts, so the rest of its bytes stay pending.
func (m *bufferMachine) judgeWriteAtClose(c *scriptedCall) *machine.Violation {
	switch {
	case c.op == bufferdef.ReadFrom && c.count >= 0 && c.count <= int64(c.moved()): // it may have read what it could not keep
	default:
		if v := c.judgeCount(c.title); v != nil {
			return v
		}
	}
	switch took := int(c.count); {
	case c.afterClose && c.size > 0 && (took > 0 || c.err == nil):
		return queuedef.RuleClosed.Broke("%s gave %s after Close", c.title(), c.result()).Under("Blocks").ShownBy("%s", c.sameResult())
	case c.afterClose:
	case took < c.size && c.err == nil:
		return queuedef.RuleClosed.Broke("%s was cut short by Close, and returned no error", c.title()).Under("Blocks").ShownBy("err == nil")
	default:
		m.accept(c, max(took-(c.size-len(m.pending)), 0))
	}
	return nil
}

// accept moves so many pending bytes to the model.
func (m *bufferMachine) accept(c *scriptedCall, n int) {
	before := m.model.Len()
	m.model.Put(m.pending[:n])
	m.pending = m.pending[n:]
	m.env.Count(counterOverwritten, before+n-m.model.Len())
	m.env.Peak(counterMostBytes, min(m.model.Len(), m.holds))
	if m.model.Len() >= m.holds {
		m.env.Count(counterFull, 1)
	}
	m.countWritten(c, n)
}

// countWritten counts bytes of a call that have gone into the buffer.
func (m *bufferMachine) countWritten(c *scriptedCall, n int) {
	if n == 0 {
		return
	}
	m.noteSpan(c.Name, n)
	m.written += n
	m.env.Count(counterWritten, n)
	m.env.Peak(counterWraps, (m.written-1)/m.ringSize())
}

// ringSize returns the length of the array that the buffer most likely has, or started with.
func (m *bufferMachine) ringSize() int {
	switch {
	case m.p.Unbounded || m.holds == 0:
		return m.capacity
	case m.p.MayHoldMore:
		return max(m.holds, m.capacity)
	}
	return m.holds
}

func (m *bufferMachine) overfull(c *scriptedCall) *machine.Violation {
	v := queuedef.RuleOverfull.Broke("%s took %s, and the buffer held %s", c.title(), bytesOf(c.moved()), m.describeFill())
	switch v.Advice = holdsAdvice + " If it drops the oldest bytes, promise Overwrites."; {
	case c.op == bufferdef.ReadFrom:
		v.Advice = "ReadFrom may not read more than it keeps. " + v.Advice
	case m.p.AllOrNothing && c.moved() < c.size:
		v.Under("AllOrNothing")
	}
	return v.ShownBy("%s", c.sameCount())
}

func (m *bufferMachine) stoppedShort(c *scriptedCall) *machine.Violation {
	v := queuedef.RuleFull.Broke("%s gave %s, and the buffer held %s", c.title(), c.result(), m.describeFill())
	switch v.Advice = holdsAdvice; {
	case c.op == bufferdef.ReadFrom && c.source.calls == 0:
		v.Advice = "ReadFrom never called its reader. " + lacksAdvice
	case m.p.Overwrites:
		v.Under("Overwrites")
	case m.p.Blocks:
		v.Advice = "Under the promise Blocks, a write returns only when all of it is written."
	case c.op == bufferdef.ReadFrom:
		v.Advice = "ReadFrom goes on until its reader ends or the buffer is full, through short reads and 0, nil. " + holdsAdvice
	case m.p.AllOrNothing && c.moved() > 0:
		v.Under("AllOrNothing")
	case c.moved() == 0 && c.size > m.holds-m.model.Len():
		v.Advice = "If a Write that does not fit writes nothing, promise AllOrNothing."
	}
	return v.ShownBy("%s", c.sameCount())
}
