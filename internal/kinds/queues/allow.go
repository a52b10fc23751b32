package queues

import (
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	mostWaiters  = 4
	mostDeferred = 3
	// A queue that is closed and empty has little more to show.
	mostCallsWhenDrained = 8
)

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
			(m.needNotWait(callSide) || noneDeferred && m.p.Concurrent && len(m.waiters) < mostWaiters)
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
		return m.p.CloseDrains || len(m.waiters) == 0
	case queuedef.Len:
		return q.Len != nil && noneDeferred && m.quiescent()
	case commondef.Validate:
		return q.Validate != nil && noneDeferred && !m.closed && m.quiescent()
	case commondef.Action:
		return action.Find(q.Extra, s.Label) != nil && noneDeferred && !m.closed && m.quiescent()
	case commondef.Race, queuedef.Burst, queuedef.CloseRace:
		return m.p.Concurrent && (m.p.CloseDrains || s.Op != queuedef.CloseRace) && !m.closed && len(m.waiters) == 0 &&
			s.Args[0] >= 2 && s.Args[0] <= mostGoroutines && s.Args[1] >= 1 && s.Args[1] <= mostRounds
	}
	return false
}

// mayCall reports whether one more call on a side keeps to the promises, and could still show something.
func (m *queueMachine) mayCall(s side) bool {
	return m.waiting(s) < m.p.mostOverlapping(s) && m.callsSinceDrained < mostCallsWhenDrained
}

// mayDefer reports whether an -and step can be deferred. That makes a difference only to waiters.
func (m *queueMachine) mayDefer() bool { return len(m.waiters) > 0 && len(m.deferred) < mostDeferred }

// mayCancel reports whether name is a waiter that can be cancelled, and that no deferred step cancels.
func (m *queueMachine) mayCancel(name script.Name) bool {
	return !m.p.NoCancel && m.waiter(name) != nil &&
		!slices.ContainsFunc(m.deferred, func(s script.Step) bool { return s.Name == name })
}

// needNotWait reports whether a new call on side s can go ahead, even if the waiters and the deferred
// calls on that side all succeed first.
func (m *queueMachine) needNotWait(s side) bool {
	ahead := m.waiting(s)
	for _, step := range m.deferred {
		if step.Op != queuedef.CancelAnd && sideOf(step.Op) == s {
			ahead++
		}
	}
	return m.closed || m.canProceed(s, m.model.Len()+ahead*s.delta())
}

// canProceed reports whether a queue of n items has room, or an item, for a call on side s.
func (m *queueMachine) canProceed(s side, n int) bool {
	return s == in && n < m.holds || s == out && n > 0
}
