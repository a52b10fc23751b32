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
	round *round
	id    int // its index in the round's workers, and its number in messages
	rand  rng.Rand

	// The plan. In each iteration it moves one item on each of its sides, in order.
	sides             []side
	iterations        int
	randomTries       bool    // instead, an iteration is one Try call on a random side, whatever its result
	mustSucceed       [2]bool // by side: no Try call has a reason to fail
	alone             bool    // no other worker is running
	persistent        bool    // it never gives up on an item
	waitsForOtherSide bool    // before each iteration; see waitForOtherSide
	blockChance       int     // of using the blocking call where there are both, out of alwaysBlocks
	sleepsEvery       int     // iterations, on average, or 0 for never
	closes            bool    // it calls Close when it has finished

	// The results.
	pushes    []pushState // in order
	got       []uint64    // the values that it has popped
	sawClosed bool        // a Pop failed because of Close
	log       eventLog
	violation *machine.Violation

	cancel atomic.Pointer[context.CancelFunc] // ends the context of its call, where another worker may do that

	_         cacheLine
	succeeded [2]atomic.Int64 // calls, by side
	_         cacheLine
}

const alwaysBlocks = 4

// After how many failures in a row moveItem yields, turns to the blocking call, and gives up.
const (
	triesToYield = 4
	triesToBlock = 32
	triesToQuit  = 512
	triesIfShort = 4 // to block in a short round, where each is one more call for porcupine; twice that to quit
)

// How long a worker spins while it waits for another.
const (
	spinsForInterrupter = 1 << 22
	spinsToYield        = 1024
	spinsToQuit         = spinsToYield + 256
)

func (w *worker) run(ctx context.Context) {
	r := w.round
	if r.wakeupRace != nil && w.id != auxID {
		r.wakeupRace.run(ctx, w)
		return
	}
	w.awaitStart()
	if w.work(ctx); w.id != auxID && r.preempting {
		r.stop.Store(true)
	}
	if w.closes {
		w.close()
	}
}

// close calls Close, while the other workers go on.
func (w *worker) close() {
	r := w.round
	if w.waitsForOtherSide && w.rand.OneIn(2) {
		w.waitForOtherSide()
	}
	w.pause()
	r.closeCalled.Store(true)
	w.log.begin(r, nil)
	err := r.queue.Close()
	w.log.end(r, nil)
	if r.closeReturned.Store(true); err == nil {
		return
	}
	if v := r.env.UnlessIgnored(commondef.RuleClose.Broke("%v", err)); v != nil {
		panic(v)
	}
}

// awaitStart holds a racing worker back until another can collide with it.
func (w *worker) awaitStart() {
	switch r := w.round; {
	case w.id == auxID:
	case !r.preempting:
		r.barrier.Wait()
	case w.sleepsEvery > 0:
		r.interrupterStarted.Store(true)
		shortSleep()
	case runtime.GOMAXPROCS(0) > 1:
		for spins := 0; spins < spinsForInterrupter && !r.interrupterStarted.Load(); {
			spins++
		}
	}
}

// work makes the worker's iterations, until the round ends.
func (w *worker) work(ctx context.Context) {
	r := w.round
	for range w.iterations {
		if !w.iterate(ctx) || r.failed.Load() || !w.alone && (r.stop.Load() || r.timeUp.Load()) || w.hasPushedEnough() {
			return
		}
	}
}

// hasPushedEnough reports whether the run's time allows the worker to add no more items, since all must
// be popped again. A short preload is always whole: some rounds need it exact.
func (w *worker) hasPushedEnough() bool {
	r := w.round
	added := func() int { return int(w.succeeded[in].Load() - w.succeeded[out].Load()) }
	if w.id == auxID {
		return w.alone && w.sides[0] == in && r.preload > mostPreloaded && (added() >= r.mostLive || r.runIsOver.Load())
	}
	return r.holds > r.mostLive && added() > r.mostLive/len(r.workers)
}

// iterate makes one iteration, and reports whether the worker can go on.
func (w *worker) iterate(ctx context.Context) bool {
	if w.sleepsEvery > 0 && w.rand.OneIn(w.sleepsEvery) {
		shortSleep()
	}
	if w.randomTries {
		w.attempt(ctx, w.sides[w.rand.Intn(len(w.sides))], false)
		return true
	}
	if w.waitsForOtherSide && !w.waitForOtherSide() {
		return false
	}
	for _, s := range w.sides {
		if !w.moveItem(ctx, s) {
			return false
		}
	}
	return true
}

// waitForOtherSide waits until the other side has done all that it can, and so is on its way to sleep. It
// reports false if that takes long: the round then ends, and shows whether the other side is stuck.
func (w *worker) waitForOtherSide() bool {
	r := w.round
	for spins := 0; r.canProceed(w.sides[0].other(), r.itemsHeld()); spins++ {
		if spins >= spinsToQuit || r.stop.Load() || r.timeUp.Load() {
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
		for range w.rand.Intn(w.round.jitter) {
			w.round.failed.Load() // only to take time
		}
	}
}

// moveItem calls the queue until a call on side s succeeds. It reports false if it has given up.
func (w *worker) moveItem(ctx context.Context, s side) bool {
	r := w.round
	toBlock, toQuit := triesToBlock, triesToQuit
	if r.short {
		toBlock, toQuit = triesIfShort, 2*triesIfShort
	}
	for tries := 0; ; tries++ {
		blocking := r.queue.canBlock(s)
		switch {
		case !r.queue.canTry(s):
		case w.alone: // after Close, TryPop may fail with items left
			blocking = blocking && r.closeReturned.Load()
		default:
			blocking = blocking && (tries >= toBlock || w.rand.Intn(alwaysBlocks) < w.blockChance)
		}
		if w.attempt(ctx, s, blocking) {
			return true
		}
		late := tries >= triesToYield && r.timeUp.Load()
		if w.alone || r.failed.Load() || r.closeCalled.Load() || !w.persistent && (tries >= toQuit || late || r.stop.Load()) {
			return false
		}
		if tries >= triesToQuit || late {
			time.Sleep(time.Millisecond) // which lets a virtual clock run
		} else if tries >= triesToYield {
			runtime.Gosched()
		}
	}
}
