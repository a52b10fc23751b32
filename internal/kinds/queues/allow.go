package queues

import (
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/script"
)

// A queue that is closed and empty has little more to show.
const mostCallsWhenDrained = 8

// sideOf returns the side of a step that pushes or pops.
func sideOf(op script.Op) side {
	switch op {
	case queuedef.TryPush, queuedef.Push, queuedef.PushCancelled, queuedef.PushAnd:
		return in
	}
	return out
}

// allows reports whether the queue has a step, and its promises admit it now. It calls nothing.
func (m *queueMachine) allows(s script.Step) bool {
	if m.finished {
		return false
	}
	q, callSide, noneDeferred := &m.queue, sideOf(s.Op), len(m.deferred) == 0
	switch s.Op {
	case queuedef.TryPush, queuedef.TryPop:
		return q.canTry(callSide) && m.mayCall(callSide)
	case queuedef.Push, queuedef.Pop:
		return q.canBlock(callSide) && m.mayCall(callSide) &&
			(m.needNotWait(callSide) || noneDeferred && m.p.Concurrent && len(m.calls.Waiting) < waiting.MostWaiters)
	case queuedef.PushCancelled, queuedef.PopCancelled:
		return q.canBlock(callSide) && m.mayCall(callSide) && noneDeferred && !m.p.NoCancel &&
			(m.p.Concurrent || m.needNotWait(callSide))
	case queuedef.PushAnd, queuedef.PopAnd:
		return m.mayDefer() && m.mayCall(callSide) && (q.canTry(callSide) || m.needNotWait(callSide))
	case queuedef.Cancel:
		return m.mayCancel(s.Name)
	case queuedef.CancelAnd:
		return m.mayDefer() && m.mayCancel(s.Name)
	case commondef.Close:
		return m.p.CloseDrains || len(m.calls.Waiting) == 0
	case queuedef.Len:
		return q.Len != nil && noneDeferred && m.calls.Quiescent()
	case commondef.Validate:
		return q.Validate != nil && noneDeferred && !m.closed && m.calls.Quiescent()
	case commondef.Action:
		return action.For(q.Extra, &s) != nil && noneDeferred && !m.closed && m.calls.Quiescent()
	case commondef.Race, queuedef.Burst, queuedef.CloseRace:
		return m.p.Concurrent && (m.p.CloseDrains || s.Op != queuedef.CloseRace) && !m.closed && len(m.calls.Waiting) == 0 && waiting.RaceFits(&s)
	}
	return false
}

// mayCall reports whether one more call on a side keeps to the promises, and could still show something.
func (m *queueMachine) mayCall(s side) bool {
	// Whether a push drops an item must not depend on when a waiter runs.
	if s == in && m.p.Overwrites && m.deferredOn(in) >= m.holds {
		return false
	}
	return m.waitersOn(s) < m.p.mostOverlapping(s) && m.callsSinceDrained < mostCallsWhenDrained
}

// mayDefer reports whether an -and step can be deferred. That makes a difference only to waiters.
func (m *queueMachine) mayDefer() bool {
	return len(m.calls.Waiting) > 0 && len(m.deferred) < waiting.MostDeferred
}

// mayCancel reports whether name is a waiter that can be cancelled, and that no deferred step cancels.
func (m *queueMachine) mayCancel(name script.Name) bool {
	return !m.p.NoCancel && m.calls.Named(name) != nil &&
		!slices.ContainsFunc(m.deferred, func(s script.Step) bool { return s.Name == name })
}

// needNotWait reports whether a new call on side s can go ahead, even if the waiters and the deferred
// calls on that side all succeed first.
func (m *queueMachine) needNotWait(s side) bool {
	ahead := m.waitersOn(s) + m.deferredOn(s)
	return m.closed || m.canProceed(s, m.model.Len()+ahead*s.delta())
}

// deferredOn returns the number of deferred calls on a side.
func (m *queueMachine) deferredOn(s side) (n int) {
	for _, step := range m.deferred {
		if step.Op != queuedef.CancelAnd && sideOf(step.Op) == s {
			n++
		}
	}
	return n
}

// canProceed reports whether a queue of n items has room, or an item, for a call on side s.
func (m *queueMachine) canProceed(s side, n int) bool {
	return s == in && (n < m.holds || m.p.Overwrites) || s == out && n > 0
}
