package waiting

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/machine"
)

// A WakeupRace times a round of two lanes. The waiter makes one call that may have to wait. The waker
// gives it a reason not to: what it waits for, the end of its context, or Close. Nothing comes after
// that could hide a lost wake-up. It is short and skips porcupine, so that a step can afford many.
//
// The window for such a race is often a few instructions, between a check and the sleep. But that is
// also where a target looks at its context, and the waiter's is a pausingContext: at a chosen use of Done
// or Err it holds the call until the waker has acted, as the scheduler might have. For a window with no
// use of the context in it, the two start together, one of them a little late.
type WakeupRace struct {
	onlyErr       bool // Done does not count as a use of the context
	startTogether bool // the delays count from the start of the call, and not from a use of its context

	waiterDelay, wakerDelay int // in spins

	clock       *Clock
	usesLeft    atomic.Int32 // of the context, until the chosen one
	wakerMayAct atomic.Bool
	wakerDone   atomic.Bool
}

const (
	wakeupRacesPerRound = 16
	// How long the waker waits for a use of the context that may never come.
	spinsForUse = 1 << 14
	// How long the waiter is held for the waker. There is a limit, since the waker may need its lock.
	spinsForWaker = 1 << 16
	// How long it is held after that, for any goroutine that the waker has started, as context.AfterFunc does.
	yieldsForWaker, spinsPerYield = 4, 1 << 13
)

// WakeupRaces calls race several times: they are so short that together they count as one round. record
// says that the race should log its calls, which makes a collision rarer.
func (c *Clock) WakeupRaces(race func(record bool) *machine.Violation) *machine.Violation {
	for n := 0; n < wakeupRacesPerRound && (n == 0 || !c.TimeUp.Load()); n++ {
		c.Barrier.KeepCoreAwake(&c.TimeUp)
		if v := race(c.Env.Picture != nil && n%2 == 0); v != nil {
			return v
		}
		c.Env.Heartbeat()
	}
	return nil
}

// A Waker says what the waker of a race does.
type Waker struct {
	Cancels, Closes bool
	NoContext       bool // the waiter has none, or ignores it
}

// DrawWakeupRace draws the timing of a race. A stored step's seed stands for its rounds, so the order of
// the draws must not change.
func (c *Clock) DrawWakeupRace(rand *rng.Rand, w Waker) *WakeupRace {
	race := &WakeupRace{clock: c}
	switch {
	case w.Cancels && !rand.OneIn(4): // pause in Err, whose answer goes out of date as that of Done cannot
		race.onlyErr, race.waiterDelay = true, spinsForWaker
		race.usesLeft.Store(int32(1 + rand.Intn(2)*rand.Intn(2)))
	case w.NoContext || rand.OneIn(3) || w.Closes && rand.OneIn(2):
		race.startTogether = true
		race.stagger(rand)
	default:
		race.usesLeft.Store(int32(1 + rand.Intn(3) + rand.Intn(2)))
		if race.waiterDelay = spinsForWaker; !rand.OneIn(3) {
			race.stagger(rand)
		}
	}
	return race
}

// stagger delays the waiter or the waker, by anything from a cache miss to a few calls.
func (race *WakeupRace) stagger(rand *rng.Rand) {
	if race.waiterDelay, race.wakerDelay = rand.Intn(64<<rand.Intn(7)), 0; rand.OneIn(2) {
		race.waiterDelay, race.wakerDelay = 0, race.waiterDelay
	}
}

// WaiterContext is called straight before the waiter's call, and returns the context to give it.
func (race *WakeupRace) WaiterContext(ctx context.Context) context.Context {
	if !race.startTogether {
		return pausingContext{ctx, race}
	}
	race.wakerMayAct.Store(true)
	spin(race.waiterDelay)
	return ctx
}

// WaiterReturned lets the waker act, in case the chosen use of the context never came.
func (race *WakeupRace) WaiterReturned() { race.wakerMayAct.Store(true) }

// Wake calls act, as the waker, at the chosen moment of the waiter's call.
func (race *WakeupRace) Wake(act func()) {
	defer race.wakerDone.Store(true)
	race.clock.Barrier.Wait()
	spinUntil(&race.wakerMayAct, spinsForUse)
	spin(race.wakerDelay)
	act()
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
// and so may be out of date when the target gets it.
type pausingContext struct {
	context.Context
	wakeupRace *WakeupRace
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
		for i := 0; i < yieldsForWaker && !race.clock.TimeUp.Load(); i++ {
			runtime.Gosched()
			spin(spinsPerYield)
		}
	}
}
