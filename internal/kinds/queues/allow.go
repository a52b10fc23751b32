package queues

import (
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	mostWaiters = 4
	mostQueued  = 3
	// A queue that is closed and empty has little more to show.
	mostCallsWhenDry = 8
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
	if m.over {
		return false
	}
	q, way, alone := &m.queue, sideOf(s.Op), len(m.queued) == 0
	switch s.Op {
	case queuedef.TryPush, queuedef.TryPop:
		return q.canTry(way) && m.mayCall(way)
	case queuedef.Push, queuedef.Pop:
		return q.canBlock(way) && m.mayCall(way) && (m.needNotWait(way) || alone && m.p.Concurrent && len(m.waiters) < mostWaiters)
	case queuedef.PushCancelled, queuedef.PopCancelled:
		return q.canBlock(way) && m.mayCall(way) && alone && !m.p.NoCancel && (m.p.Concurrent || m.needNotWait(way))
	case queuedef.PushAnd, queuedef.PopAnd:
		return m.mayQueue() && m.mayCall(way) && (q.canTry(way) || m.needNotWait(way))
	case queuedef.Cancel:
		return m.mayCancel(s.Name)
	case queuedef.CancelAnd:
		return m.mayQueue() && m.mayCancel(s.Name)
	case commondef.Close:
		return m.p.CloseDrains || len(m.waiters) == 0
	case queuedef.Len:
		return q.Len != nil && alone && m.still()
	case commondef.Validate:
		return q.Validate != nil && alone && !m.closed && m.still()
	case commondef.Action:
		return action.Find(q.Extra, s.Label) != nil && alone && !m.closed && m.still()
	case commondef.Race, queuedef.Burst, queuedef.CloseRace:
		return m.p.Concurrent && (m.p.CloseDrains || s.Op != queuedef.CloseRace) && !m.closed && len(m.waiters) == 0 &&
			s.Args[0] >= 2 && s.Args[0] <= mostGoroutines && s.Args[1] >= 1 && s.Args[1] <= mostRounds
	}
	return false
}

func (m *queueMachine) mayCall(s side) bool {
	return m.waiting(s) < m.p.overlap(s) && m.sinceDry < mostCallsWhenDry
}

// mayQueue reports whether a step can be held back, which matters only to waiters.
func (m *queueMachine) mayQueue() bool { return len(m.waiters) > 0 && len(m.queued) < mostQueued }

func (m *queueMachine) mayCancel(name script.Name) bool {
	return !m.p.NoCancel && m.waiter(name) != nil && !slices.ContainsFunc(m.queued, func(s script.Step) bool { return s.Name == name })
}

// needNotWait reports whether a call can go ahead, even if all that come before it on its side do.
func (m *queueMachine) needNotWait(s side) bool {
	ahead := m.waiting(s)
	for _, step := range m.queued {
		if step.Op != queuedef.CancelAnd && sideOf(step.Op) == s {
			ahead++
		}
	}
	return m.closed || m.admits(s, m.model.Len()+ahead*s.gain())
}

// admits reports whether a queue of n items has room, or an item, for a call on side s.
func (m *queueMachine) admits(s side, n int) bool { return s == in && n < m.holds || s == out && n > 0 }
