package queues

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/allocheck/allocheck/internal/engine"
)

// A duel is a round of one call that may have to wait, against one rival who gives it a reason not
// to: an item or a slot, the end of its context, or Close. Nothing comes after to cover a lost
// wake-up. It is short and keeps no history, so that a step can afford many.
//
// The window for such a race is often a few instructions, between a check and the sleep. But that is
// also where a queue looks at its context, which is ours. So the context may hold the call up there
// until the rival has acted, as the scheduler might have.
type duel struct {
	cancels bool // the rival ends the call's context
	onlyErr bool // Done does not count as a use
	// From the chosen use of the context, the spins for which the call is held up, and the rival.
	delay, lag int

	countdown atomic.Int32 // uses of the context until the chosen one
	sprung    atomic.Bool  // the rival may act
	acted     atomic.Bool
}

const (
	duelsPerRound = 4
	// How long the rival waits for a use of the context that may never come.
	spinsForUse = 1 << 14
	// How long the call waits for the rival, who may need a lock that it holds.
	spinsInTrap = 1 << 16
	// And then, for any goroutine that the rival has started, as context.AfterFunc does.
	yieldsInTrap, spinsPerYield = 4, 1 << 13
)

func (r *round) planDuel(dice *engine.Rand, s side, closes bool) {
	d := &duel{cancels: !closes && !r.p.NoCancel && !dice.OneIn(3)}
	r.duel, r.brief, r.jitter = d, false, 0
	// A push that has room races with Close too.
	if r.preload = 0; s == in && r.holds <= mostPreloaded && (!closes || dice.OneIn(2)) {
		r.preload = r.holds
	}
	calls := 1
	if closes && dice.OneIn(2) || d.cancels && !dice.OneIn(4) {
		calls = 0
	}
	r.hire(dice, 1, s).blocking = 4
	r.hire(dice, calls, s.other()).closes = closes

	uses, manner := 1+dice.Intn(3)+dice.Intn(2), dice.Intn(6)
	if d.cancels && !dice.OneIn(4) { // only the answer of Err can be out of date by then
		d.onlyErr, uses, manner = true, 1+dice.Intn(2)*dice.Intn(2), -1
	}
	d.countdown.Store(int32(uses))
	switch offset := dice.Intn(256 << dice.Intn(5)); manner {
	case 0: // they start together, for a call that does not use its context
		r.jitter = 256 << dice.Intn(4)
		d.sprung.Store(true)
	case 1:
		d.delay = offset
	case 2, 3:
		d.lag = offset
	default:
		d.delay = spinsInTrap
	}
}

// fight is a worker's part in a duel.
func (d *duel) fight(ctx context.Context, w *worker) {
	r := w.round
	if w.lane == 1 {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		w.cancel.Store(&cancel)
		r.gate.Pass()
		w.attempt(ctx, w.sides[0], r.queue.canBlock(w.sides[0]))
		d.sprung.Store(true)
		return
	}
	defer d.acted.Store(true)
	r.gate.Pass()
	spinUntil(&d.sprung, spinsForUse)
	spin(d.lag)
	if cancel := r.workers[1].cancel.Load(); d.cancels && cancel != nil {
		w.pause()
		(*cancel)()
	}
	if w.work(ctx); !w.closes {
		return
	}
	w.close()
	// Whatever goes in after the queue has said that it is closed and dry shows in the ledger.
	for more := w.sides[0] == out && r.queue.canBlock(out); more; {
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
		for range yieldsInTrap {
			runtime.Gosched()
			spin(spinsPerYield)
		}
	}
}
