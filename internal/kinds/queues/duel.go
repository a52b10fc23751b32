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

// A duel is a round of one call that may have to wait, against one rival who gives it a reason not
// to: an item or a slot, the end of its context, or Close. Nothing comes after to cover a lost
// wake-up. It is short and keeps no history, so that a step can afford many.
//
// The window for such a race is often a few instructions, between a check and the sleep. But that is
// also where a queue looks at its context, which is ours. So the context may hold the call up there
// until the rival has acted, as the scheduler might have. For a window with no use of the context in
// it, the two start abreast, give or take a little.
type duel struct {
	cancels bool // the rival ends the call's context
	onlyErr bool // Done does not count as a use
	abreast bool // they count from the start of the call, and not from a use of its context
	drains  bool // the rival pops after its Close
	// The spins for which the call is held up, and the rival.
	delay, lag int

	hurry     *atomic.Bool // the machine's
	countdown atomic.Int32 // uses of the context until the chosen one
	sprung    atomic.Bool  // the rival may act
	acted     atomic.Bool
}

const (
	duelsPerRound = 16
	// How long the rival waits for a use of the context that may never come.
	spinsForUse = 1 << 14
	// How long the call waits for the rival, who may need a lock that it holds.
	spinsInTrap = 1 << 16
	// And then, for any goroutine that the rival has started, as context.AfterFunc does.
	yieldsInTrap, spinsPerYield = 4, 1 << 13
)

// duels reports whether the next round of a step is one of duels, and on which side their call is.
func (m *queueMachine) duels(op script.Op, dice *rng.Rand) (side, bool) {
	s := side(dice.Intn(2))
	if op == queuedef.CloseRace {
		return s, !dice.OneIn(3)
	}
	return s, op == commondef.Race && m.canWait(s, mostPreloaded) && dice.OneIn(5)
}

func (m *queueMachine) planDuel(dice *rng.Rand, s side, closes bool) *round {
	r, d := m.newRound(), &duel{hurry: &m.hurry, cancels: !closes && !m.p.NoCancel && !dice.OneIn(3)}
	r.duel = d
	// A push that has room races with Close too.
	if s == in && r.holds <= mostPreloaded && (!closes || dice.OneIn(2)) {
		r.preload = r.holds
	}
	calls := 1
	if closes && dice.OneIn(2) || d.cancels && !dice.OneIn(4) {
		calls = 0
	}
	// A pop wakes a push that has slept through Close, so a full queue is not always drained.
	d.drains = closes && s == in && r.queue.canBlock(out) && (r.preload-calls < r.holds || dice.OneIn(2))
	r.hire(dice, 0) // the usher
	r.hire(dice, 1, s).blocking = 4
	r.hire(dice, calls, s.other()).closes = closes

	switch {
	case d.cancels && !dice.OneIn(4): // only the answer of Err can be out of date by then
		d.onlyErr, d.delay = true, spinsInTrap
		d.countdown.Store(int32(1 + dice.Intn(2)*dice.Intn(2)))
	case m.p.NoCancel || dice.OneIn(3) || closes && dice.OneIn(2):
		d.abreast = true
		d.stagger(dice)
	default:
		d.countdown.Store(int32(1 + dice.Intn(3) + dice.Intn(2)))
		if d.delay = spinsInTrap; !dice.OneIn(3) {
			d.stagger(dice)
		}
	}
	return r
}

// stagger holds one of the two back, by anything from a cache miss to a few calls.
func (d *duel) stagger(dice *rng.Rand) {
	if d.delay, d.lag = dice.Intn(64<<dice.Intn(7)), 0; dice.OneIn(2) {
		d.delay, d.lag = 0, d.delay
	}
}

// ready is called straight before the call, and returns the context to give it.
func (d *duel) ready(ctx context.Context) context.Context {
	if !d.abreast {
		return trap{ctx, d}
	}
	d.sprung.Store(true)
	spin(d.delay)
	return ctx
}

// fight is a worker's part in a duel.
func (d *duel) fight(ctx context.Context, w *worker) {
	r := w.round
	if w.lane == 1 {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		w.cancel.Store(&cancel)
		r.gate.Wait()
		w.attempt(ctx, w.sides[0], r.queue.canBlock(w.sides[0]))
		d.sprung.Store(true)
		return
	}
	defer d.acted.Store(true)
	r.gate.Wait()
	spinUntil(&d.sprung, spinsForUse)
	spin(d.lag)
	if cancel := r.workers[1].cancel.Load(); d.cancels && cancel != nil {
		(*cancel)()
	}
	if w.work(ctx); !w.closes {
		return
	}
	w.close()
	// Whatever goes in after the queue has said that it is closed and dry shows in the ledger.
	for more := d.drains; more; {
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

// A trap is the context of a duel's call. It answers as the one inside did before the delay.
type trap struct {
	context.Context
	duel *duel
}

func (t trap) Done() <-chan struct{} {
	if !t.duel.onlyErr {
		t.holdUp()
	}
	return t.Context.Done()
}

func (t trap) Err() error {
	defer t.holdUp()
	return t.Context.Err()
}

func (t trap) holdUp() {
	d := t.duel
	if d.countdown.Add(-1) != 0 {
		return
	}
	d.sprung.Store(true)
	if spinUntil(&d.acted, d.delay); d.delay == spinsInTrap {
		for i := 0; i < yieldsInTrap && !d.hurry.Load(); i++ {
			runtime.Gosched()
			spin(spinsPerYield)
		}
	}
}
