package buffers

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/buffers/bufferdef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
)

const (
	holdsAdvice  = "If the buffer holds more or fewer bytes than its capacity, say so with the promise Holds, MayHoldMore or Unbounded."
	lacksAdvice  = "If the buffer lacks that method in this mode, set the field to nil."
	stickyAdvice = "If an error from the reader of ReadFrom or the writer of WriteTo is meant to break the buffer, promise StickyErrors."
)

// returned returns the call of a side that has returned in this step, or nil.
func (m *bufferMachine) returned(side int) *scriptedCall {
	if c := &m.sides[side].call; slices.Contains(m.calls.Returned, c) {
		return c
	}
	return nil
}

// level returns how many bytes are in the buffer or on their way, once a WriteTo that is under way has
// had all that its writer takes.
func (m *bufferMachine) level() int {
	n := m.model.Len() + len(m.pending)
	if c := m.waiter(reader); c != nil && c.op == bufferdef.WriteTo {
		n -= c.size
	}
	return n
}

// mayReturn reports whether a blocking call has no reason to wait.
func (m *bufferMachine) mayReturn(c *scriptedCall) bool {
	n := m.level()
	if r := m.returned(reader); r != nil {
		n -= r.consumed()
	}
	switch {
	case m.closed || m.unknown:
		return true
	case !writes(c.op):
		return n > 0
	case c.op == bufferdef.ReadFrom: // it may need room to learn that its reader has ended
		return m.p.Overwrites || n < max(m.holds, 1)
	}
	return m.p.Overwrites || n <= m.holds
}

// Due returns a waiter that has no reason to wait, or nil.
func (m *bufferMachine) Due() *scriptedCall {
	if w := m.returned(writer); w != nil && w.moved() < w.size && !m.closed {
		return nil // its pending bytes are not all there, and Judge will say whether they should be
	}
	if i := slices.IndexFunc(m.calls.Waiting, m.mayReturn); i >= 0 {
		return m.calls.Waiting[i]
	}
	return nil
}

// Stuck returns the violation of a waiter that is due and does not return.
func (m *bufferMachine) Stuck(w *scriptedCall) *machine.Violation {
	switch {
	case m.closed:
		return queuedef.RuleWakeup.Broke("%s still waits after Close", w.title()).Under("Blocks")
	case m.unknown:
		return queuedef.RuleWakeup.Broke("%s still waits, though the buffer has been emptied", w.title())
	case !writes(w.op):
		return queuedef.RuleWakeup.Broke("%s still waits, and there are bytes for it", w.title())
	}
	v := queuedef.RuleWakeup.Broke("%s still waits, and there is room for the rest of it", w.title())
	switch {
	case m.p.Overwrites:
		return queuedef.RuleWakeup.Broke("%s waits, and could drop the oldest bytes", w.title()).Under("Overwrites")
	case m.p.Unbounded:
		v.Advice = "If it has a limit that is not a number of bytes, promise MayHoldMore in place of Unbounded."
	case !w.Parked:
		v.Advice = holdsAdvice
	}
	return v
}

// Judge applies the calls of one step to the model. The reader's bytes go first, since they make room for
// the writer. Whether it should have had more is judged last, when the writer's count is known.
func (m *bufferMachine) Judge() *machine.Violation {
	if m.unknown {
		return nil
	}
	defer m.drawBytes()
	r, w, there := m.returned(reader), m.returned(writer), m.model.Len()
	if r != nil {
		m.calls.Count(&r.Waiter, r.moved() > 0)
		if v := m.takeBytes(r); v != nil {
			return m.calls.Blame(r, v)
		}
	}
	if w != nil {
		m.calls.Count(&w.Waiter, w.moved() == w.size)
		if v := m.judgeWrite(w); v != nil {
			return m.blame(w, v)
		}
	}
	if r != nil {
		return m.blame(r, m.judgeRead(r, there))
	}
	return nil
}

// blame is Calls.Blame, with advice for a call that has failed with an error of the harness's making.
func (m *bufferMachine) blame(c *scriptedCall, v *machine.Violation) *machine.Violation {
	if v != nil && errors.Is(c.err, errBroken) && !c.source.broke() && !c.sink.broke {
		v.Advice = stickyAdvice
	}
	return m.calls.Blame(c, v)
}

// describeFill says how full the model is.
func (m *bufferMachine) describeFill() string {
	if m.p.Unbounded {
		return bytesOf(m.model.Len())
	}
	return fmt.Sprintf("%d of %d", m.model.Len(), m.holds)
}

// unexpected is the violation of a call that had no reason to return an error.
func (m *bufferMachine) unexpected(c *scriptedCall) *machine.Violation {
	left := "bytes"
	if writes(c.op) {
		left = "room"
	}
	return queuedef.RuleError.Broke("%s gave %s, with %s left", c.title(), c.result(), left).ShownBy("err != nil")
}

// swallowed is the violation of a ReadFrom or a WriteTo that hides the error of its peer.
func (m *bufferMachine) swallowed(c *scriptedCall, peer string) *machine.Violation {
	return m.env.UnlessIgnored(queuedef.RuleError.Broke("%s returned no error, though its %s did", c.title(), peer).ShownBy("err == nil"))
}
