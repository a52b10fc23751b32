package semaphores

import (
	"fmt"
	"math"
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
)

const (
	fairAdvice     = "If waiters are served in order, so that one may wait behind another, promise Fair."
	spuriousAdvice = "If TryAcquire may fail just because it overlaps another call, promise SpuriousFail."
)

func (c *call) acquired() bool { return c.ok && c.method != release }

// freeNow returns what is free after the calls that have returned in this step, which the model has yet to see.
func (m *semaphoreMachine) freeNow() int64 {
	free := m.model.Free()
	for _, c := range m.calls.Returned {
		if c.acquired() {
			free = max(free-c.n, 0)
		}
	}
	return free
}

// firstInLine returns the oldest waiter that is certainly ahead of every later call, or nil.
func (m *semaphoreMachine) firstInLine() *scriptedCall {
	if i := slices.IndexFunc(m.calls.Waiting, func(w *scriptedCall) bool { return w.inLine }); i >= 0 {
		return m.calls.Waiting[i]
	}
	return nil
}

// Due returns a waiter that has no reason to wait, or nil. Under Fair only the first has none. On the
// real clock it may be open which that is, and each that may be first must then fit.
func (m *semaphoreMachine) Due() *scriptedCall {
	waiters, free := m.calls.Waiting, m.freeNow()
	if i := slices.IndexFunc(waiters, func(w *scriptedCall) bool { return w.Cancelled }); i >= 0 {
		return waiters[i]
	}
	for _, w := range waiters {
		switch fits := w.n <= free; {
		case !m.p.Fair && fits:
			return w
		case m.p.Fair && !fits:
			return nil
		case m.p.Fair && (w.inLine || w == waiters[len(waiters)-1]):
			return waiters[0]
		}
	}
	return nil
}

// ignoresCancel returns the violation of a call that waits though its context has ended.
func ignoresCancel(title string) *machine.Violation {
	v := queuedef.RuleCancel.Broke("%s still waits after its context has ended", title)
	v.Advice = "If Acquire ignores its context, promise NoCancel."
	return v
}

// Stuck returns the violation of a waiter that is due and does not return.
func (m *semaphoreMachine) Stuck(w *scriptedCall) *machine.Violation {
	if w.Cancelled {
		return ignoresCancel(waiting.Title(w))
	}
	v := queuedef.RuleWakeup.Broke("%s still waits, and %s", waiting.Title(w), m.describeFree(m.freeNow()))
	if w != m.calls.Waiting[0] {
		v.Advice = fairAdvice
	}
	return v
}

func (m *semaphoreMachine) describeFree(free int64) string {
	return fmt.Sprintf("%d of %d is free", free, m.model.Capacity)
}

// Judge applies the acquires of one step to the model, which has seen its releases. The calls that failed
// are judged last, since any of the others may have come before them.
func (m *semaphoreMachine) Judge() *machine.Violation {
	for _, c := range m.calls.Returned {
		if m.calls.Count(&c.Waiter, c.ok); c.acquired() {
			if v := m.judgeGrant(c); v != nil {
				return m.blame(c, v)
			}
		}
	}
	for _, c := range m.calls.Returned {
		if !c.ok && !c.Cancelled {
			if v := m.judgeFailure(c); v != nil {
				return m.blame(c, v)
			}
		}
	}
	return nil
}

func (m *semaphoreMachine) blame(c *scriptedCall, v *machine.Violation) *machine.Violation {
	return m.calls.Blame(c, v).ShownBy("%s", c.sameResult())
}

func (m *semaphoreMachine) judgeGrant(c *scriptedCall) *machine.Violation {
	if !m.model.TryAcquire(c.n) {
		return queuedef.RuleOverfull.Broke("%s succeeded, and %s", waiting.Title(c), m.describeFree(m.model.Free()))
	}
	m.grants = append(m.grants, grant{c.Name, c.n})
	m.env.Count(counterAcquired, 1)
	if m.env.Peak(counterMostHeld, int(min(m.model.Held(), math.MaxInt))); m.model.Free() == 0 {
		m.env.Count(counterFull, 1)
	}
	if first := m.firstInLine(); first != nil && first.turn < c.turn {
		return m.env.UnlessIgnored(queuedef.RuleOrder.Broke("%s succeeded, though %s came first and still waits", waiting.Title(c), waiting.Title(first)).Under("Fair"))
	}
	return nil
}

// judgeFailure checks that a call whose context is live had a reason to fail.
func (m *semaphoreMachine) judgeFailure(c *scriptedCall) *machine.Violation {
	if c.method == acquire {
		return queuedef.RuleError.Broke("%s failed while its context was live: %v", waiting.Title(c), c.err)
	}
	free := m.model.Free()
	for _, other := range m.calls.Returned {
		if other.err != nil { // it may have been served, and then have seen that it was cancelled
			free = max(free-other.n, 0)
		}
	}
	if c.n > free || c.contended && (m.p.Fair || m.p.SpuriousFail) {
		return nil
	}
	v := queuedef.RuleFull.Broke("%s was refused, and %s", c.Request(), m.describeFree(m.model.Free()))
	if c.contended {
		v.Advice = fairAdvice + " " + spuriousAdvice
	}
	return v
}
