package buffers

import (
	"cmp"

	"github.com/allocheck/allocheck/internal/kinds/buffers/bufferdef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
)

// takeBytes checks the bytes that a reading call gave, and takes them out of the model.
func (m *bufferMachine) takeBytes(c *scriptedCall) *machine.Violation {
	if v := c.judgeCount(c.title); v != nil {
		return v
	}
	held := m.model.Peek(c.moved())
	if there := len(held) + len(m.pending); c.moved() > there {
		return queuedef.RulePhantom.Broke("%s gave %s, and the buffer holds %s", c.title(), c.result(), bytesOf(there)).ShownBy("%s", c.moreThan(there))
	}
	if v := cmp.Or(c.judgeBytes(0, held, c.title), c.judgeBytes(len(held), m.pending, c.title)); v != nil {
		return v.Blaming(m.writerOf(mismatch(c.got[:min(len(held), len(c.got))], held))...)
	}
	fromPending := c.consumed() - m.model.Discard(c.consumed())
	m.pending = m.pending[fromPending:]
	m.countWritten(&m.sides[writer].call, fromPending)
	return nil
}

// judgeRead checks that a reading call gave as much as it must, and had a reason for its error. there is
// what the model held before the step.
func (m *bufferMachine) judgeRead(c *scriptedCall, there int) *machine.Violation {
	got, left := c.moved(), m.model.Len()
	var short bool
	switch c.op {
	case bufferdef.Peek, bufferdef.Discard:
		short = got < min(c.size, there) && (got > 0 || c.size <= there || c.err == nil)
		left = there - c.size
	case bufferdef.WriteTo:
		short = left > 0 && !c.sink.broke
	default:
		short = left > 0 && got == 0 && c.size > 0 && (!c.mayDecline || c.afterClose)
	}
	switch {
	case short && m.closed:
		return queuedef.RuleClosed.Broke("%s gave %s after Close, with %s left", c.title(), c.result(), bytesOf(left)).Under("Blocks").ShownBy("%s", c.sameCount())
	case short:
		v := queuedef.RuleLost.Broke("%s gave %s, and the buffer held %s", c.title(), c.result(), bytesOf(m.model.Len()+c.consumed()))
		if c.op == bufferdef.WriteTo && c.sink.calls == 0 && c.err != nil {
			v.Advice = "WriteTo never called its writer. " + lacksAdvice
		}
		return v.ShownBy("%s", c.sameCount())
	case c.sink.broke && c.err == nil:
		return m.swallowed(c, "writer")
	case c.sink.broke, got == 0 && c.mayDecline:
		return nil
	case m.p.Blocks && !m.closed && (got == 0 || c.op == bufferdef.WriteTo):
		return queuedef.RuleError.Broke("%s gave %s on an open buffer, and did not wait", c.title(), c.result()).Under("Blocks").ShownBy("%s", c.sameCount())
	case m.closed && got == 0 && c.err == nil && c.op != bufferdef.WriteTo:
		return queuedef.RuleClosed.Broke("%s gave no byte and no error after Close", c.title()).Under("Blocks").ShownBy("err == nil")
	case c.err != nil && left > 0 && got > 0 && !m.mayHaveEmptied(c, there):
		return m.env.UnlessIgnored(m.unexpected(c))
	}
	return nil
}

// mayHaveEmptied reports whether a call may have got the last byte, though a write has added more since.
func (m *bufferMachine) mayHaveEmptied(c *scriptedCall, there int) bool {
	return m.returned(writer) != nil && c.consumed() >= there
}
