package semaphores

import (
	"context"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
)

// runWakeupRace has a waiter ask for what the waker holds, just as the waker releases it, ends the
// waiter's context, or does both. A second waiter shows whether the first has swallowed a wake-up.
func (m *semaphoreMachine) runWakeupRace(rand *rng.Rand, record bool) *machine.Violation {
	r := m.newRound(rand, 1)
	r.Record, r.room = record, r.weight
	cancels := !m.p.NoCancel && !rand.OneIn(3)
	releases, cancelsFirst := !cancels || !rand.OneIn(4), rand.OneIn(2)
	timing := m.clock.DrawWakeupRace(rand, waiting.Waker{Cancels: cancels, NoContext: m.p.NoCancel})
	waiter, waker, second := r.AddLane(rand, 0), r.AddLane(rand, 0), r.AddLane(rand, 0)
	wait := func(ctx context.Context, l *waiting.Lane[call], returned func()) {
		ok := r.do(ctx, l, acquire, r.room)
		if returned(); ok {
			r.granted.Add(1)
			r.do(ctx, l, release, r.room)
		}
	}
	return r.run(func(ctx context.Context) *machine.Violation {
		if v := r.runAlone(func() { r.take(ctx, r.room) }); v != nil {
			return v
		}
		r.taken = r.taken[:len(r.taken)-1] // the waker has the room now
		own, cancel := context.WithCancel(ctx)
		defer cancel()
		if cancels && releases && rand.OneIn(2) {
			second.Start(func() { wait(ctx, second, func() {}) })
		}
		waiter.Start(func() {
			waiter.AwaitStart()
			wait(timing.WaiterContext(own), waiter, timing.WaiterReturned)
		})
		waker.Start(func() {
			timing.Wake(func() {
				if cancels && cancelsFirst {
					cancel()
				}
				if releases {
					r.do(ctx, waker, release, r.room)
				}
				if cancels {
					cancel()
				}
			})
		})
		if releases {
			return r.await(queuedef.RuleWakeup, "though what they ask for has been released")
		}
		if v := r.await(queuedef.RuleCancel, "after their contexts have ended"); v != nil {
			return v
		}
		return r.runAlone(func() { r.do(ctx, r.alone, release, r.room) })
	})
}
