package queues

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
)

// A worker is one goroutine of a round. It reports a violation by panicking with it.
type worker struct {
	round      *round
	lane       int
	dice       rng.Rand
	sides      []side  // it makes one call succeed on each, in turn
	quota      int     // times over
	roams      bool    // or it makes one Try call on either, whatever comes of it
	sure       [2]bool // by side: no Try call has a reason to fail
	alone      bool    // no other is running
	persistent bool    // it never gives up on a call
	paces      bool    // it lets the other side catch up before each call
	blocking   int     // of four calls, how many block if there is a choice
	napsEvery  int     // turns, on average, or 0 for never
	closes     bool    // it calls Close when it has finished

	fates      []fate // by push
	got        []uint64
	toldClosed bool // a Pop failed because of Close
	log        log
	broke      *machine.Violation
	cancel     atomic.Pointer[context.CancelFunc] // of its call, with heckle or in a duel

	_      cacheLine
	passed [2]atomic.Int64 // calls that have succeeded
	_      cacheLine
}

// What a worker does after so many failures in a row.
const (
	triesToYield = 4
	triesToBlock = 32
	triesToQuit  = 512
	triesIfBrief = 4 // to block, or else to quit: each is one more call for porcupine
)

// How long a worker waits for another.
const (
	spinsForNapper = 1 << 22
	spinsToYield   = 1024
	spinsToQuit    = spinsToYield + 256
)

func (w *worker) run(ctx context.Context) {
	r := w.round
	if r.duel != nil && w.lane > 0 {
		r.duel.fight(ctx, w)
		return
	}
	w.getSet()
	if w.work(ctx); w.lane > 0 && r.ambush {
		r.stop.Store(true)
	}
	if w.closes {
		w.close()
	}
}

func (w *worker) close() {
	r := w.round
	if w.paces && w.dice.OneIn(2) {
		w.keepPace()
	}
	w.pause()
	r.closing.Store(true)
	w.log.begin(r, nil)
	err := r.queue.Close()
	w.log.end(r, nil)
	if r.shutDown.Store(true); err != nil && !r.env.Ignores(commondef.RuleClose) {
		panic(commondef.RuleClose.Broke("%v", err))
	}
}

// getSet holds a worker back until the round is worth starting.
func (w *worker) getSet() {
	switch r := w.round; {
	case w.lane == 0:
	case !r.ambush:
		r.gate.Wait()
	case w.napsEvery > 0:
		r.napping.Store(true)
		nap()
	case runtime.GOMAXPROCS(0) > 1:
		for spins := 0; spins < spinsForNapper && !r.napping.Load(); {
			spins++
		}
	}
}

func (w *worker) work(ctx context.Context) {
	r := w.round
	for range w.quota {
		if !w.turn(ctx) || r.failed.Load() || !w.alone && (r.stop.Load() || r.hurry.Load()) {
			return
		}
	}
}

func (w *worker) turn(ctx context.Context) bool {
	if w.napsEvery > 0 && w.dice.OneIn(w.napsEvery) {
		nap()
	}
	if w.roams {
		w.attempt(ctx, w.sides[w.dice.Intn(len(w.sides))], false)
		return true
	}
	if w.paces && !w.keepPace() {
		return false
	}
	for _, s := range w.sides {
		if !w.pass(ctx, s) {
			return false
		}
	}
	return true
}

// keepPace waits until the other side has done all that it can, and so is on its way to sleep. It
// reports false if that takes long: the round then ends, and shows whether the other side is stuck.
func (w *worker) keepPace() bool {
	r := w.round
	for spins := 0; r.admits(w.sides[0].other(), r.held()); spins++ {
		if spins >= spinsToQuit || r.stop.Load() || r.hurry.Load() {
			return false
		}
		if spins >= spinsToYield {
			runtime.Gosched()
		}
	}
	return true
}

// pause shifts this worker's calls against the others', so that they meet at every offset.
func (w *worker) pause() {
	if w.round.jitter > 0 {
		for range w.dice.Intn(w.round.jitter) {
			w.round.failed.Load()
		}
	}
}

// pass calls the queue until an item has gone through, or there is no more point in it.
func (w *worker) pass(ctx context.Context, s side) bool {
	r := w.round
	toBlock, toQuit := triesToBlock, triesToQuit
	if r.brief {
		toBlock, toQuit = triesIfBrief, 2*triesIfBrief
	}
	for tries := 0; ; tries++ {
		blocking := r.queue.canBlock(s)
		switch {
		case !r.queue.canTry(s):
		case w.alone:
			blocking = blocking && r.shutDown.Load()
		default:
			blocking = blocking && (tries >= toBlock || w.dice.Intn(4) < w.blocking)
		}
		if w.attempt(ctx, s, blocking) {
			return true
		}
		late := tries >= triesToYield && r.hurry.Load()
		if w.alone || r.failed.Load() || r.closing.Load() || !w.persistent && (tries >= toQuit || late || r.stop.Load()) {
			return false
		}
		if tries >= triesToQuit || late {
			time.Sleep(time.Millisecond) // which lets a virtual clock run
		} else if tries >= triesToYield {
			runtime.Gosched()
		}
	}
}
