package queues

import (
	"context"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// A scriptedCall is a call that a scripted step makes.
type scriptedCall struct {
	call
	name         script.Name
	cancel       context.CancelFunc // nil unless it has a goroutine of its own
	cancelled    bool
	parked       bool               // it has outlived its step
	contended    bool               // a waiter was inside the queue with it
	excused      bool               // the queue may have been full, or empty, while it ran
	historyIndex int                // in scriptHistory.calls
	violation    *machine.Violation // if it panicked
}

// title names the call in a message.
func (c *scriptedCall) title() string {
	if c.parked {
		return fmt.Sprintf("%s, the waiter %s,", c.request(), c.name)
	}
	return c.request()
}

// waiting returns the number of waiters on a side.
func (m *queueMachine) waiting(s side) (n int) {
	for _, w := range m.waiters {
		if w.side == s {
			n++
		}
	}
	return n
}

func (m *queueMachine) waiter(name script.Name) *scriptedCall {
	if i := slices.IndexFunc(m.waiters, func(w *scriptedCall) bool { return w.name == name }); i >= 0 {
		return m.waiters[i]
	}
	return nil
}

// newCall returns the next call on a side. Each push gets a new value.
func (m *queueMachine) newCall(s side, blocking bool) call {
	c := call{side: s, blocking: blocking}
	if s == in {
		m.lastValue++
		c.value = m.lastValue
	}
	if m.closed && m.model.Len() == 0 {
		m.callsSinceDrained++
	}
	return c
}

// callBlocking calls Push or Pop on a new goroutine, even if the call should not wait, since a faulty
// one may. The call is among the waiters until it is collected, in this step or a later one.
func (m *queueMachine) callBlocking(s script.Step) (machine.Outcome, *machine.Violation) {
	m.env.AddWork(workOfWaiter)
	ctx, cancel := context.WithCancel(context.Background())
	w := &scriptedCall{call: m.newCall(sideOf(s.Op), true), name: s.Name, cancel: cancel}
	if w.cancelled = s.Op == queuedef.PushCancelled || s.Op == queuedef.PopCancelled; w.cancelled {
		cancel()
	}
	m.waiters, m.stepCalls = append(m.waiters, w), m.stepCalls[:0]
	m.drawStart(w)
	queue, returned := m.queue, m.returned
	go func() {
		defer func() { returned <- w }()
		run.Catch(&w.violation, true, func() { queue.perform(ctx, &w.call) })
	}()
	if v := m.settle(); v != nil {
		return machine.Done, v
	}
	if w.parked = slices.Contains(m.waiters, w); w.parked || !w.ok {
		return machine.Refused, nil
	}
	return machine.Done, nil
}

// runDeferred makes the deferred steps one straight after the other, and only then lets the waiters
// settle. So a waiter that one of them wakes may find that the next has taken its item.
func (m *queueMachine) runDeferred() (machine.Outcome, *machine.Violation) {
	steps, outcome, n := m.deferred, machine.Done, m.model.Len()
	m.deferred, m.stepCalls = m.deferred[:0], m.stepCalls[:0]
	for i, s := range steps {
		switch s.Op {
		case queuedef.Cancel, queuedef.CancelAnd:
			w := m.waiter(s.Name)
			w.cancelled = true
			m.drawCancelOrClose(s.Op, s.Name)
			w.cancel()
		case commondef.Close:
			m.drawCancelOrClose(s.Op, 0)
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
	return outcome, m.settle()
}

// callDirectly makes a call that should not wait, on this goroutine, and reports whether it succeeded.
// The queue has n items if no waiter has moved yet.
func (m *queueMachine) callDirectly(c *scriptedCall, op script.Op, n int) bool {
	s := sideOf(op)
	*c = scriptedCall{
		call:      m.newCall(s, op == queuedef.Push || op == queuedef.Pop || !m.queue.canTry(s)),
		contended: len(m.waiters) > 0,
		excused:   !m.canProceed(s, n+m.waiting(s)*s.delta()),
	}
	m.drawStart(c)
	m.queue.perform(context.Background(), &c.call)
	m.recordReturn(c)
	return c.ok
}

func (m *queueMachine) recordReturn(c *scriptedCall) {
	m.stepCalls = append(m.stepCalls, c)
	m.drawEnd(c)
}

// settle collects every waiter that can go on, lets the rest park, and judges the step's calls.
func (m *queueMachine) settle() *machine.Violation {
	v := m.collectWaiters()
	if v == nil {
		v = m.judge()
	}
	m.drawStep(v)
	return v
}

// collectWaiters awaits the waiters that are due, and takes any other that has returned unasked, until
// those that are left are right to wait.
func (m *queueMachine) collectWaiters() *machine.Violation {
	for len(m.waiters) > 0 {
		var w *scriptedCall
		if due := m.due(); due != nil {
			var end awaitResult
			if w, end = await(m, m.returned, nil); end != arrived {
				return m.blameStuck(due, end)
			}
		} else {
			m.letWaitersPark()
			if len(m.returned) == 0 {
				break
			}
			w = <-m.returned
		}
		m.waiters = slices.DeleteFunc(m.waiters, func(other *scriptedCall) bool { return other == w })
		if w.cancel(); w.violation != nil {
			return w.violation
		}
		m.recordReturn(w)
	}
	return nil
}

// itemsNow returns the number of items after the calls that have returned in this step, which the model
// has yet to see.
func (m *queueMachine) itemsNow() int {
	n := m.model.Len()
	for _, c := range m.stepCalls {
		if c.ok {
			n += c.side.delta()
		}
	}
	return n
}

// due returns a waiter that has no reason to wait, or nil. Another waiter may take the item or the slot
// in its place, so this one is blamed only if none returns.
func (m *queueMachine) due() *scriptedCall {
	if i := slices.IndexFunc(m.waiters, func(w *scriptedCall) bool { return w.cancelled }); i >= 0 {
		return m.waiters[i]
	}
	n := m.itemsNow()
	for _, w := range m.waiters {
		if m.closed || m.canProceed(w.side, n) {
			return w
		}
	}
	return nil
}

// blameStuck returns the violation of a waiter that is due and does not return.
func (m *queueMachine) blameStuck(w *scriptedCall, end awaitResult) *machine.Violation {
	var v *machine.Violation
	switch {
	case w.cancelled:
		v = queuedef.RuleCancel.Broke("%s still waits after its context has ended", w.title())
		v.Advice = "If Push and Pop ignore their context, promise NoCancel."
	case m.closed:
		v = queuedef.RuleWakeup.Broke("%s still waits after Close", w.title()).Under("CloseDrains")
	default:
		v = queuedef.RuleWakeup.Broke("%s still waits, and the queue holds %s", w.title(), m.describeFill(m.itemsNow()))
		if !w.parked && w.side == in {
			v.Advice = holdsAdvice
		}
	}
	return m.blame(w, end.classify(v))
}
