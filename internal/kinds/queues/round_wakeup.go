package queues

import (
	"context"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/script"
)

// A wakeupRace is a round of a waiter and a waker, who gives it an item or a slot, ends its context, or
// calls Close.
type wakeupRace struct {
	*waiting.WakeupRace
	cancels bool // the waker ends the waiter's context
	drains  bool // the waker pops after its Close
}

// waiterID is the id of the waiter. The waker has the next.
const waiterID = auxID + 1

// chooseWakeupRace draws a side for the waiter, and whether the next round of a step is wake-up races.
func (m *queueMachine) chooseWakeupRace(op script.Op, rand *rng.Rand) (side, bool) {
	s := side(rand.Intn(2))
	if op == queuedef.CloseRace {
		return s, !rand.OneIn(3)
	}
	return s, op == commondef.Race && m.canWait(s, mostPreloaded) && rand.OneIn(5)
}

// planWakeupRace draws a race with its waiter on side s. closes says that the waker calls Close.
func (m *queueMachine) planWakeupRace(rand *rng.Rand, s side, closes bool) *round {
	r := m.newRound()
	race := &wakeupRace{cancels: !closes && !m.p.NoCancel && !rand.OneIn(3)}
	r.wakeupRace = race
	// A push that has room races with Close too.
	if s == in && r.holds <= mostPreloaded && (!closes || rand.OneIn(2)) {
		r.preload = r.holds
	}
	calls := 1 // of the waker, besides its cancel or Close
	if closes && rand.OneIn(2) || race.cancels && !rand.OneIn(4) {
		calls = 0
	}
	// A pop wakes a push that has slept through Close, so a full queue is not always drained.
	race.drains = closes && s == in && r.queue.canBlock(out) && (r.preload-calls < r.holds || rand.OneIn(2))
	r.addWorker(rand, 0)                                // the auxiliary worker
	r.addWorker(rand, 1, s).blockChance = alwaysBlocks  // the waiter
	r.addWorker(rand, calls, s.other()).closes = closes // the waker
	race.WakeupRace = m.clock.DrawWakeupRace(rand, waiting.Waker{Cancels: race.cancels, Closes: closes, NoContext: m.p.NoCancel})
	return r
}

// run is the waiter's or the waker's part in the race.
func (race *wakeupRace) run(ctx context.Context, w *worker) {
	r := w.round
	if w.ID == waiterID {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		w.cancel.Store(&cancel)
		r.clock.Barrier.Wait()
		w.attempt(ctx, w.sides[0], r.queue.canBlock(w.sides[0]))
		race.WaiterReturned()
		return
	}
	race.Wake(func() { race.wake(ctx, w) })
}

func (race *wakeupRace) wake(ctx context.Context, w *worker) {
	r := w.round
	if cancel := r.workers[waiterID].cancel.Load(); race.cancels && cancel != nil {
		(*cancel)()
	}
	if w.work(ctx); !w.closes {
		return
	}
	w.close()
	// Pop until that fails. If a push succeeds after that, deliveryCheck finds its item left over.
	for more := race.drains; more; {
		more = w.attempt(ctx, out, true) && len(w.got) <= r.preload+1
	}
}
