package queues

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
)

// A worker is one goroutine of a round. Its ID is its index in the round's workers.
type worker struct {
	*waiting.Lane[call]
	round *round

	// The plan. In each iteration it moves one item on each of its sides, in order.
	sides             []side
	iterations        int
	randomTries       bool    // instead, an iteration is one Try call on a random side, whatever its result
	mustSucceed       [2]bool // by side: no Try call has a reason to fail
	alone             bool    // no other worker is running
	persistent        bool    // it never gives up on an item
	waitsForOtherSide bool    // before each iteration; see waitForOtherSide
	blockChance       int     // of using the blocking call where there are both, out of alwaysBlocks
	closes            bool    // it calls Close when it has finished

	// The results.
	pushes    []pushState // in order
	got       []uint64    // the values that it has popped
	sawClosed bool        // a Pop failed because of Close

	cancel atomic.Pointer[context.CancelFunc] // ends the context of its call, where another worker may do that

	_         waiting.CacheLine
	succeeded [2]atomic.Int64 // calls, by side
	_         waiting.CacheLine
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
	spinsToYield = 1024
	spinsToQuit  = spinsToYield + 256
)

func (w *worker) run(ctx context.Context) {
	r := w.round
	if r.wakeupRace != nil && w.ID != auxID {
		r.wakeupRace.run(ctx, w)
		return
	}
	if w.ID != auxID {
		w.AwaitStart()
	}
	if w.work(ctx); w.ID != auxID && r.Preempting {
		r.Stop.Store(true)
	}
	if w.closes {
		w.close()
	}
}

// close calls Close, while the other workers go on.
func (w *worker) close() {
	r := w.round
	if w.waitsForOtherSide && w.Rand.OneIn(2) {
		w.waitForOtherSide()
	}
	w.Pause()
	r.closeCalled.Store(true)
	c := call{closes: true}
	w.Begin(&c)
	v := action.Close(r.env, r.queue.Close)
	w.End(&c)
	if r.closeReturned.Store(true); v != nil {
		v.Excused = w.Delayed
		panic(v)
	}
}

// work makes the worker's iterations, until the round ends.
func (w *worker) work(ctx context.Context) {
	r := w.round
	for range w.iterations {
		if !w.iterate(ctx) || r.Failed.Load() || !w.alone && (r.Stop.Load() || r.clock.TimeUp.Load()) || w.hasPushedEnough() {
			return
		}
	}
}

// hasPushedEnough reports whether the run's time allows the worker to add no more items, since all must
// be popped again. Of the auxiliary worker's pushes only a long preload stops: rounds need the others exact.
func (w *worker) hasPushedEnough() bool {
	r := w.round
	added := func() int { return int(w.succeeded[in].Load() - w.succeeded[out].Load()) }
	if w.ID == auxID {
		return r.preloading && r.preload > mostPreloaded && (added() >= r.mostLive || r.runIsOver.Load())
	}
	return r.holds > r.mostLive && added() > r.mostLive/len(r.workers)
}

// iterate makes one iteration, and reports whether the worker can go on.
func (w *worker) iterate(ctx context.Context) bool {
	w.MaybeSleep()
	if w.randomTries {
		w.attempt(ctx, w.sides[w.Rand.Intn(len(w.sides))], false)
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
		if spins >= spinsToQuit || r.Stop.Load() || r.clock.TimeUp.Load() {
			return false
		}
		if spins >= spinsToYield {
			runtime.Gosched()
		}
	}
	return true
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
			blocking = blocking && (tries >= toBlock || w.Rand.Intn(alwaysBlocks) < w.blockChance)
		}
		if w.attempt(ctx, s, blocking) {
			return true
		}
		late := tries >= triesToYield && r.clock.TimeUp.Load()
		if w.alone || r.Failed.Load() || r.closeCalled.Load() || !w.persistent && (tries >= toQuit || late || r.Stop.Load()) {
			return false
		}
		if tries >= triesToQuit || late {
			time.Sleep(time.Millisecond) // which lets a virtual clock run
		} else if tries >= triesToYield {
			runtime.Gosched()
		}
	}
}
