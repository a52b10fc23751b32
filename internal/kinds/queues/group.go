package queues

import (
	"context"
	"slices"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A group is a round whose workers make the steps of a script. It starts from the items that earlier steps
// have left, and is drained and judged like any other.

func isPush(op script.Op) bool { return sideOf(op) == in }
func isPop(op script.Op) bool {
	return op == queuedef.TryPop || op == queuedef.Pop || op == queuedef.PopCancelled
}

// Admits reports whether a step may join a group.
func (m *queueMachine) Admits(group machine.Group, s *script.Step) bool {
	if !m.p.Concurrent || m.closed || m.finished || len(m.calls.Waiting) > 0 || len(m.tieKeys) > 0 {
		return false
	}
	q, callSide := &m.queue, sideOf(s.Op)
	var has bool
	switch s.Op {
	case commondef.Close:
		return m.p.CloseDrains && !group.Has(s.Op, 0)
	case queuedef.Cancel:
		return !m.p.NoCancel && waiting.MayCancel(group, s, queuedef.Push, queuedef.Pop)
	case queuedef.TryPush, queuedef.TryPop:
		has = q.canTry(callSide)
	case queuedef.Push, queuedef.Pop:
		has = q.canBlock(callSide)
	case queuedef.PushCancelled, queuedef.PopCancelled:
		has = q.canBlock(callSide) && !m.p.NoCancel
	}
	// Once items are dropped, the counts show that one is left only while fewer have been popped than fit.
	if pops := slices.DeleteFunc(append(slices.Clone(group), *s), func(s script.Step) bool { return !isPop(s.Op) }); m.p.Overwrites &&
		len(pops) > m.holds && slices.ContainsFunc(pops, func(s script.Step) bool { return s.Op == queuedef.Pop }) {
		return false
	}
	return has && group.Goroutines(s, [...]func(script.Op) bool{in: isPush, out: isPop}[callSide]) <= m.p.mostOverlapping(callSide)
}

type groupRound struct {
	*round
	contexts waiting.Contexts
	unserved int // Try calls in a row that were to release a waiter, and failed
}

// mostUnserved is how often SpuriousFail may keep a waiter from being served.
const mostUnserved = 64

// Overlap makes a group.
func (m *queueMachine) Overlap(group machine.Group) *machine.Violation {
	g, rand := &groupRound{round: m.newRound()}, rng.New(0, 0)
	g.short, g.Record, g.before, g.preload = true, true, m.model.Items(), m.model.Len()
	for range group.Highest() + 1 {
		g.addWorker(&rand, 2)
	}
	aux := g.workers[auxID]
	aux.pushes = slices.Repeat([]pushState{accepted}, g.preload)
	aux.succeeded[in].Store(int64(g.preload))
	v := g.RunGroup(group, g)
	if v == nil {
		v = g.judge(context.Background())
	}
	if v != nil {
		g.Round.Abort(g.blames, nil)
		return v.UnderUnlessAdvised("Concurrent")
	}
	g.contexts.CancelAll()
	if m.model = m.emptyModel(); m.closed {
		m.model.Close()
	}
	return nil
}

// Make makes a step in a lane.
func (g *groupRound) Make(l *waiting.Lane[call], s *script.Step) {
	switch w := g.workers[l.ID]; s.Op {
	case commondef.Close:
		w.close()
	case queuedef.Cancel:
		g.contexts.Cancel(g.env.Scheduler, s)
	case queuedef.TryPush, queuedef.TryPop:
		w.attempt(context.Background(), sideOf(s.Op), false)
	default:
		w.attempt(g.contexts.For(s, s.Op.Role() == script.Plain), sideOf(s.Op), true)
	}
}

// MayWait reports whether a call is Push or Pop.
func (*groupRound) MayWait(c *call) bool { return c.blocking }

// Overdue returns the violation of a call that has no reason to wait, or nil.
func (g *groupRound) Overdue(calls []event) *machine.Violation {
	for i := range calls {
		switch e, n := &calls[i], g.itemsHeld(); {
		case g.contexts.Ended(e.Lane):
			return ignoresCancel(g.Title(e))
		case g.closeReturned.Load():
			return queuedef.RuleWakeup.Broke("%s still waits after Close", g.Title(e)).Under("CloseDrains")
		case g.canProceed(e.Call.side, n):
			return queuedef.RuleWakeup.Broke("%s still waits, and the queue should hold %s", g.Title(e), g.describeFill(min(max(n, 0), g.holds)))
		case g.unserved == mostUnserved:
			return queuedef.RuleWakeup.Broke("%s still waits, since every call that would serve it is refused", g.Title(e))
		}
	}
	return nil
}

// Release cancels the waiters, or else serves one.
func (g *groupRound) Release(c *call) {
	if !g.p.NoCancel {
		g.contexts.CancelAll()
		return
	}
	aux, s := g.workers[auxID], c.side.other()
	aux.Start(func() {
		if g.unserved++; aux.attempt(context.Background(), s, g.queue.canBlock(s)) {
			g.unserved = 0
		}
	})
}
