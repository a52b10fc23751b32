package queues

import (
	"context"
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A scriptedCall is a call that a scripted step makes.
type scriptedCall struct {
	call
	waiting.Waiter
	contended bool // a waiter was inside the queue with it
	excused   bool // the queue may have been full, or empty, while it ran
}

// waitersOn returns the number of waiters on a side.
func (m *queueMachine) waitersOn(s side) (n int) {
	for _, w := range m.calls.Waiting {
		if w.side == s {
			n++
		}
	}
	return n
}

// newCall returns the next call on a side. Each push gets a new value.
func (m *queueMachine) newCall(s side, blocking bool) call {
	c := call{side: s, blocking: blocking, bits: m.bits}
	if s == in {
		m.lastValue++
		c.value = m.lastValue
	}
	if m.closed && m.model.Len() == 0 {
		m.callsSinceDrained++
	}
	return c
}

// callBlocking calls Push or Pop, which may have to wait.
func (m *queueMachine) callBlocking(s script.Step) (machine.Outcome, *machine.Violation) {
	w := &scriptedCall{call: m.newCall(sideOf(s.Op), true)}
	w.Name, w.Cancelled = s.Name, s.Op == queuedef.PushCancelled || s.Op == queuedef.PopCancelled
	queue, waits := m.queue, !w.Cancelled && !m.closed && !m.canProceed(w.side, m.model.Len())
	m.calls.Start(w, waits, func(ctx context.Context) { queue.perform(ctx, &w.call) })
	if v := m.calls.Settle(); v != nil || !w.Parked && w.ok {
		return machine.Done, v
	}
	return machine.Refused, nil
}

// runDeferred makes the deferred steps one straight after the other, and only then lets the waiters
// settle. So a waiter that one of them wakes may find that the next has taken its item.
func (m *queueMachine) runDeferred() (machine.Outcome, *machine.Violation) {
	steps, outcome, n := m.deferred, machine.Done, m.model.Len()
	m.deferred = m.deferred[:0]
	for i, s := range steps {
		switch s.Op {
		case queuedef.Cancel, queuedef.CancelAnd:
			m.calls.Cancel(s.Name)
		case commondef.Close:
			m.calls.Draw("Close")
			if v := m.closeOnce(); v != nil {
				return machine.Done, v
			}
		default:
			c := &m.directCalls[i]
			if outcome = machine.Refused; m.callDirectly(c, s.Op, n) {
				outcome, n = machine.Done, n+c.side.delta()
			}
		}
	}
	return outcome, m.calls.Settle()
}

// callDirectly makes a call that should not wait, on this goroutine, and reports whether it succeeded.
// The queue has n items if no waiter has moved yet.
func (m *queueMachine) callDirectly(c *scriptedCall, op script.Op, n int) bool {
	s := sideOf(op)
	*c = scriptedCall{
		call:      m.newCall(s, op == queuedef.Push || op == queuedef.Pop || !m.queue.canTry(s)),
		contended: len(m.calls.Waiting) > 0,
		excused:   !m.canProceed(s, n+m.waitersOn(s)*s.delta()),
	}
	m.calls.Begin(c)
	m.queue.perform(context.Background(), &c.call)
	m.calls.End(c)
	return c.ok
}

// itemsNow returns the number of items after the calls that have returned in this step, which the model
// has yet to see.
func (m *queueMachine) itemsNow() int {
	n := m.model.Len()
	for _, c := range m.calls.Returned {
		if c.ok {
			n += c.side.delta()
		}
	}
	return n
}

// Due returns a waiter that has no reason to wait, or nil.
func (m *queueMachine) Due() *scriptedCall {
	if i := slices.IndexFunc(m.calls.Waiting, func(w *scriptedCall) bool { return w.Cancelled }); i >= 0 {
		return m.calls.Waiting[i]
	}
	n := m.itemsNow()
	for _, w := range m.calls.Waiting {
		if m.closed || m.canProceed(w.side, n) {
			return w
		}
	}
	return nil
}

// ignoresCancel returns the violation of a call that waits though its context has ended.
func ignoresCancel(title string) *machine.Violation {
	v := queuedef.RuleCancel.Broke("%s still waits after its context has ended", title)
	v.Advice = "If Push and Pop ignore their context, promise NoCancel."
	return v
}

// Stuck returns the violation of a waiter that is due and does not return.
func (m *queueMachine) Stuck(w *scriptedCall) *machine.Violation {
	var v *machine.Violation
	switch {
	case w.Cancelled:
		v = ignoresCancel(waiting.Title(w))
	case m.closed:
		v = queuedef.RuleWakeup.Broke("%s still waits after Close", waiting.Title(w)).Under("CloseDrains")
	default:
		v = queuedef.RuleWakeup.Broke("%s still waits, and the queue holds %s", waiting.Title(w), m.describeFill(m.itemsNow()))
		if w.side == in && m.p.Overwrites {
			v.Under("Overwrites")
		} else if !w.Parked && w.side == in {
			v.Advice = holdsAdvice
		}
	}
	return v
}
