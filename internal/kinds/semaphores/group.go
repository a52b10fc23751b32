package semaphores

import (
	"context"
	"slices"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/semaphores/semaphoredef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// Admits reports whether a step may join a group.
func (m *semaphoreMachine) Admits(group machine.Group, s *script.Step) bool {
	if m.finished || len(m.calls.Waiting) > 0 {
		return false
	}
	switch s.Op {
	case semaphoredef.TryAcquire, semaphoredef.Acquire, semaphoredef.AcquireCancelled:
		return m.allows(s)
	case semaphoredef.Release:
		return (m.findGrant(s.Name) >= 0 || group.Definition(s.Name) != nil) && !group.Has(s.Op, s.Name)
	case queuedef.Cancel:
		return !m.p.NoCancel && waiting.MayCancel(group, s, semaphoredef.Acquire)
	}
	return false
}

// A groupRound is a round whose lanes make the steps of a script. What they acquire stays held after it.
type groupRound struct {
	round
	contexts waiting.Contexts
	free     int64 // going by the acquires that have returned, and the releases that have begun
}

// Overlap makes a group.
func (m *semaphoreMachine) Overlap(group machine.Group) *machine.Violation {
	g, rand := &groupRound{free: m.model.Free()}, rng.New(0, 0)
	g.m, g.Clock, g.Spell, g.Record = m, &m.clock, (*call).spell, true
	for range group.Highest() + 1 {
		g.AddLane(&rand, 2)
	}
	v := g.RunGroup(group, g)
	if v == nil {
		v = g.checkHistory()
	}
	if v != nil {
		g.Abort(nil, nil)
		return v
	}
	g.contexts.CancelAll()
	m.model.Release(g.free - m.model.Free())
	return action.Validate(m.env, m.semaphore.Validate)
}

// Make makes a step in a lane. A release does nothing if its amount has not been granted by then.
func (g *groupRound) Make(l *waiting.Lane[call], s *script.Step) {
	m, n := g.m, int64(s.Args[0])
	var ok bool
	switch s.Op {
	case queuedef.Cancel:
		g.contexts.Cancel(m.env.Scheduler, s)
	case semaphoredef.Release:
		if i := m.findGrant(s.Name); i >= 0 {
			g.release(l, i)
		}
	case semaphoredef.TryAcquire:
		ok = g.do(context.Background(), l, tryAcquire, n)
	default:
		ok = g.do(g.contexts.For(s, s.Op == semaphoredef.AcquireCancelled), l, acquire, n)
	}
	if !ok {
		return
	}
	if n > g.free {
		l.Fail(queuedef.RuleOverfull.Broke("an acquire of %d succeeded, and %s", n, m.describeFree(g.free)))
	}
	g.free, m.grants = g.free-n, append(m.grants, grant{s.Name, n})
	m.env.Count(counterAcquired, 1)
	m.env.Count(counterRaced, 1)
}

func (g *groupRound) release(l *waiting.Lane[call], i int) {
	n := g.m.grants[i].n
	g.free, g.m.grants = g.free+n, slices.Delete(g.m.grants, i, i+1)
	g.do(context.Background(), l, release, n)
}

// MayWait reports whether a call is Acquire.
func (*groupRound) MayWait(c *call) bool { return c.method == acquire }

// Overdue returns the violation of a call that has no reason to wait, or nil. Under Fair any may be the first.
func (g *groupRound) Overdue(calls []event) *machine.Violation {
	if i := slices.IndexFunc(calls, func(e event) bool { return g.contexts.Ended(e.Lane) }); i >= 0 {
		return ignoresCancel(g.Title(&calls[i]))
	}
	i := slices.IndexFunc(calls, func(e event) bool { return e.Call.n <= g.free })
	mayBeBehind := slices.ContainsFunc(calls, func(e event) bool { return e.Call.n > g.free })
	if i < 0 || g.m.p.Fair && mayBeBehind {
		return nil
	}
	v := queuedef.RuleWakeup.Broke("%s still waits, and %s", g.Title(&calls[i]), g.m.describeFree(g.free))
	v.Advice = waiting.If(mayBeBehind, fairAdvice)
	return v
}

// Release gives back the oldest grant. There is one, or every amount would fit.
func (g *groupRound) Release(*call) {
	alone := g.Lanes()[0]
	alone.Start(func() { g.release(alone, 0) })
}
