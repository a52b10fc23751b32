package semaphores

import (
	"context"
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/collector"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/semaphores/semaphoredef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/model"
)

// A semaphoreMachine is one instance of a semaphore beside its model.
type semaphoreMachine struct {
	p         *Promises
	env       *machine.Env
	clock     waiting.Clock
	semaphore Semaphore
	maxWeight int64

	model    model.Semaphore
	grants   []grant // oldest first
	calls    waiting.Calls[*scriptedCall]
	deferred []script.Step // -and steps, to be made with the next step
	asked    int           // acquires so far
	recent   int64         // the amount of the last

	teardown teardownStage
	finished bool // nothing more may be called
}

// A grant is what one acquire got.
type grant struct {
	name script.Name
	n    int64
}

// mostGrants keeps the search for one short. Amounts can still fill any capacity.
const mostGrants = 1024

// A scriptedCall is a call that a scripted step makes.
type scriptedCall struct {
	call
	waiting.Waiter
	turn      int  // its number among the acquires
	inLine    bool // under Fair: it was asleep beyond doubt before any later call began
	contended bool // a waiter was inside the semaphore with it
}

func (m *semaphoreMachine) findGrant(name script.Name) int {
	return slices.IndexFunc(m.grants, func(g grant) bool { return g.name == name })
}

// largest returns the most that a step may ask for. An Acquire of more than the capacity might never end.
func (m *semaphoreMachine) largest(op script.Op) int64 {
	if op == semaphoredef.Acquire {
		return min(m.maxWeight, m.model.Capacity)
	}
	return m.maxWeight
}

// allows reports whether the semaphore has a step, and its promises admit it now. It calls nothing.
func (m *semaphoreMachine) allows(s *script.Step) bool {
	if m.finished {
		return false
	}
	sem, waiters := &m.semaphore, len(m.calls.Waiting)
	mayAsk := s.Args[0] >= 1 && s.Args[0] <= uint64(m.largest(s.Op)) && len(m.grants) < mostGrants
	mayDefer := waiters > 0 && len(m.deferred) < waiting.MostDeferred
	notDeferred := !slices.ContainsFunc(m.deferred, func(d script.Step) bool { return d.Name == s.Name })
	alone := len(m.deferred) == 0
	switch s.Op {
	case semaphoredef.TryAcquire:
		return sem.TryAcquire != nil && mayAsk
	case semaphoredef.Acquire:
		return sem.Acquire != nil && mayAsk && waiters < waiting.MostWaiters
	case semaphoredef.AcquireCancelled:
		return sem.Acquire != nil && mayAsk && !m.p.NoCancel
	case semaphoredef.Release, semaphoredef.ReleaseAnd:
		return m.findGrant(s.Name) >= 0 && notDeferred && (mayDefer || s.Op == semaphoredef.Release)
	case queuedef.Cancel, queuedef.CancelAnd:
		return !m.p.NoCancel && m.calls.Named(s.Name) != nil && notDeferred && (mayDefer || s.Op == queuedef.Cancel)
	case commondef.Validate:
		return sem.Validate != nil && alone && m.calls.Quiescent()
	case commondef.Action:
		return action.For(sem.Extra, s) != nil && alone && m.calls.Quiescent()
	case commondef.Race, queuedef.Burst:
		return waiters == 0 && waiting.RaceFits(s)
	case commondef.Close:
		return waiters == 0 && len(m.grants) == 0
	}
	return false
}

// Apply makes one step.
func (m *semaphoreMachine) Apply(s *script.Step) (machine.Outcome, *machine.Violation) {
	if s.Op == commondef.Collect && !m.finished {
		return collector.Collect(m.env), nil
	}
	if !m.allows(s) {
		return machine.Skipped, nil
	}
	return m.clock.Apply(s)
}

// step makes a step that allows has let through.
func (m *semaphoreMachine) step(s script.Step) (machine.Outcome, *machine.Violation) {
	switch s.Op {
	case semaphoredef.ReleaseAnd, queuedef.CancelAnd:
		m.deferred = append(m.deferred, s)
		return machine.Done, nil
	case semaphoredef.Release, queuedef.Cancel:
		m.deferred = append(m.deferred, s)
		m.makeDeferred()
		return machine.Done, m.calls.Settle()
	case commondef.Validate:
		return machine.Done, m.calls.ShowHistory(action.Validate(m.env, m.semaphore.Validate))
	case commondef.Action:
		return machine.Done, m.runAction(action.For(m.semaphore.Extra, &s), s.Args[0])
	case commondef.Race, queuedef.Burst:
		return machine.Done, m.runConcurrent(s)
	case commondef.Close:
		m.finished = true
		return machine.Done, m.calls.ShowHistory(action.Close(m.env, m.semaphore.Close))
	}
	return m.ask(s)
}

// makeDeferred releases and cancels with no pause between. So a waiter that one step wakes may find that
// the next has ended its context, or taken its amount.
func (m *semaphoreMachine) makeDeferred() {
	for _, s := range m.deferred {
		if s.Op == queuedef.Cancel || s.Op == queuedef.CancelAnd {
			m.calls.Cancel(s.Name)
			continue
		}
		i := m.findGrant(s.Name)
		c := &scriptedCall{call: call{method: release, n: m.grants[i].n}}
		m.grants = slices.Delete(m.grants, i, i+1)
		m.model.Release(c.n)
		m.callDirectly(c)
	}
	m.deferred = m.deferred[:0]
}

func (m *semaphoreMachine) callDirectly(c *scriptedCall) {
	m.calls.Begin(c)
	m.semaphore.perform(context.Background(), &c.call)
	m.calls.End(c)
}

// ask makes an acquire of any sort, straight after the steps that were deferred for it.
func (m *semaphoreMachine) ask(s script.Step) (machine.Outcome, *machine.Violation) {
	m.asked++
	m.recent = int64(s.Args[0])
	c := &scriptedCall{call: call{method: tryAcquire, n: m.recent}, turn: m.asked, contended: len(m.calls.Waiting) > 0}
	c.Name, c.Cancelled = s.Name, s.Op == semaphoredef.AcquireCancelled
	if m.firstInLine() != nil {
		m.env.Count(counterBehind, 1)
	}
	if m.makeDeferred(); s.Op == semaphoredef.TryAcquire {
		m.callDirectly(c)
	} else {
		c.method = acquire
		semaphore, waits := m.semaphore, !c.Cancelled && (c.n > m.model.Free() || m.p.Fair && c.contended)
		m.calls.Start(c, waits, func(ctx context.Context) { semaphore.perform(ctx, &c.call) })
	}
	if v := m.calls.Settle(); v != nil || !c.Parked && c.ok {
		return machine.Done, v
	}
	c.inLine = c.Parked && m.p.Fair && m.clock.SurelyParked()
	m.env.Peak(counterMostWaiters, len(m.calls.Waiting))
	return machine.Refused, nil
}

// runAction runs one of the semaphore's Extra. It may have made room, so the waiters settle afterwards.
func (m *semaphoreMachine) runAction(a *action.Action, arg uint64) *machine.Violation {
	if v := action.Run(a, arg); v != nil {
		return m.calls.ShowHistory(v)
	}
	if a.Resets {
		m.model.Release(m.model.Held())
		m.grants = m.grants[:0]
	}
	return m.calls.Settle()
}
