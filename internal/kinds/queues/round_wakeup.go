package queues

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/script"
)

// A wakeupRace is a round of two workers. The waiter makes one call that may have to wait. The waker
// gives it a reason not to: an item or a slot, the end of its context, or Close. Nothing comes after
// that could hide a lost wake-up. It is short and skips porcupine, so that a step can afford many.
//
// The window for such a race is often a few instructions, between a check and the sleep. But that is
// also where a queue looks at its context, and the waiter's is a pausingContext: at a chosen use of Done
// or Err it holds the call until the waker has acted, as the scheduler might have. For a window with no
// use of the context in it, the two start together, one of them a little late.
type wakeupRace struct {
	cancels       bool // the waker ends the waiter's context
	onlyErr       bool // Done does not count as a use of the context
	startTogether bool // the delays count from the start of the call, and not from a use of its context
	drains        bool // the waker pops after its Close

	waiterDelay, wakerDelay int // in spins

	timeUp      *atomic.Bool // the machine's
	usesLeft    atomic.Int32 // of the context, until the chosen one
	wakerMayAct atomic.Bool
	wakerDone   atomic.Bool
}

// waiterID is the id of the waiter. The waker has the next.
const waiterID = auxID + 1

const (
	wakeupRacesPerRound = 16
	// How long the waker waits for a use of the context that may never come.
	spinsForUse = 1 << 14
	// How long the waiter is held for the waker. There is a limit, since the waker may need its lock.
	spinsForWaker = 1 << 16
	// How long it is held after that, for any goroutine that the waker has started, as context.AfterFunc does.
	yieldsForWaker, spinsPerYield = 4, 1 << 13
)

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
	race := &wakeupRace{timeUp: &m.timeUp, cancels: !closes && !m.p.NoCancel && !rand.OneIn(3)}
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

	switch {
	case race.cancels && !rand.OneIn(4): // pause in Err, whose answer goes out of date as that of Done cannot
		race.onlyErr, race.waiterDelay = true, spinsForWaker
		race.usesLeft.Store(int32(1 + rand.Intn(2)*rand.Intn(2)))
	case m.p.NoCancel || rand.OneIn(3) || closes && rand.OneIn(2):
		race.startTogether = true
		race.stagger(rand)
	default:
		race.usesLeft.Store(int32(1 + rand.Intn(3) + rand.Intn(2)))
		if race.waiterDelay = spinsForWaker; !rand.OneIn(3) {
			race.stagger(rand)
		}
	}
	return r
}

// stagger delays the waiter or the waker, by anything from a cache miss to a few calls.
func (race *wakeupRace) stagger(rand *rng.Rand) {
	if race.waiterDelay, race.wakerDelay = rand.Intn(64<<rand.Intn(7)), 0; rand.OneIn(2) {
		race.waiterDelay, race.wakerDelay = 0, race.waiterDelay
	}
}

// waiterContext is called straight before the waiter's call, and returns the context to give it.
func (race *wakeupRace) waiterContext(ctx context.Context) context.Context {
	if !race.startTogether {
		return pausingContext{ctx, race}
	}
	race.wakerMayAct.Store(true)
	spin(race.waiterDelay)
	return ctx
}

// run is the waiter's or the waker's part in the race.
func (race *wakeupRace) run(ctx context.Context, w *worker) {
	r := w.round
	if w.id == waiterID {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		w.cancel.Store(&cancel)
		r.barrier.Wait()
		w.attempt(ctx, w.sides[0], r.queue.canBlock(w.sides[0]))
		race.wakerMayAct.Store(true) // in case the chosen use never came
		return
	}
	defer race.wakerDone.Store(true)
	r.barrier.Wait()
	spinUntil(&race.wakerMayAct, spinsForUse)
	spin(race.wakerDelay)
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

func spinUntil(flag *atomic.Bool, most int) {
	for spins := 0; spins < most && !flag.Load(); {
		spins++
	}
}

func spin(times int) {
	var never atomic.Bool
	spinUntil(&never, times)
}

// A pausingContext is the waiter's context. Its answer is that of the inner context before the pause,
// and so may be out of date when the queue gets it.
type pausingContext struct {
	context.Context
	wakeupRace *wakeupRace
}

func (c pausingContext) Done() <-chan struct{} {
	if !c.wakeupRace.onlyErr {
		c.countUse()
	}
	return c.Context.Done()
}

func (c pausingContext) Err() error {
	defer c.countUse()
	return c.Context.Err()
}

// countUse counts a use of the context. At the chosen one it lets the waker act, and pauses the caller.
func (c pausingContext) countUse() {
	race := c.wakeupRace
	if race.usesLeft.Add(-1) != 0 {
		return
	}
	race.wakerMayAct.Store(true)
	if spinUntil(&race.wakerDone, race.waiterDelay); race.waiterDelay == spinsForWaker {
		for i := 0; i < yieldsForWaker && !race.timeUp.Load(); i++ {
			runtime.Gosched()
			spin(spinsPerYield)
		}
	}
}
