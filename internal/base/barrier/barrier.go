// Package barrier starts goroutines at the same moment, on different cores.
package barrier

import (
	"runtime"
	"sync/atomic"
)

// A Barrier holds goroutines back until two of them are running on different cores at once. That two
// have arrived is not enough: on a busy machine they often share a core, take turns, and never
// collide. It counts spins and reads no clock, so it also works under testing/synctest.
type Barrier struct {
	spinsLeft atomic.Int64 // over all uses
	ticks     atomic.Int64 // every spin of every waiter adds one
	open      atomic.Bool
	keepAwake atomic.Bool // the goroutine that keeps a core awake is wanted
	awake     atomic.Bool // and is running
}

const (
	leastSpins = 1 << 15 // for each use, however few spins are left
	spinBatch  = 256
	idleYields = 1 << 10 // after which the core may sleep again, so that a virtual clock can run
	// Beside busy goroutines each yield takes whole time slices, so a waiter yields only at first.
	yieldingSpins = 4 * spinBatch
)

// HasTwoCores reports whether two goroutines can run at the same moment.
func HasTwoCores() bool { return min(runtime.GOMAXPROCS(0), runtime.NumCPU()) > 1 }

// AddSpins adds to the spins that may be spent in waiting. A spin takes a few nanoseconds.
func (b *Barrier) AddSpins(spins int64) { b.spinsLeft.Add(spins) }

// Reset makes the barrier ready for use again. No goroutine may be waiting at it.
func (b *Barrier) Reset() { b.open.Store(runtime.GOMAXPROCS(0) == 1) }

// KeepCoreAwake keeps a second core awake until LetCoreSleep, until stop is set, or until the barrier
// has had no use for a while. To wake one takes some 50 µs, far longer than a round of one or two calls.
func (b *Barrier) KeepCoreAwake(stop *atomic.Bool) {
	if b.keepAwake.Store(true); runtime.GOMAXPROCS(0) > 1 && !b.awake.Swap(true) {
		go b.yieldInALoop(stop)
	}
}

// LetCoreSleep ends KeepCoreAwake.
func (b *Barrier) LetCoreSleep() { b.keepAwake.Store(false) }

// yieldInALoop is always ready to run, and gives way to any goroutine that has yielded.
func (b *Barrier) yieldInALoop(stop *atomic.Bool) {
	defer b.awake.Store(false)
	for idle, last := 0, int64(0); idle < idleYields && b.keepAwake.Load() && !stop.Load(); idle++ {
		if now := b.ticks.Load(); now != last {
			idle, last = 0, now
		}
		runtime.Gosched()
	}
}

// Wait returns when another goroutine is running beside this one, or the spins have run out.
func (b *Barrier) Wait() {
	for spun := 0; !b.open.Load(); spun += spinBatch {
		if b.anotherIsRunning() || spun >= leastSpins && b.spinsLeft.Add(-spinBatch) < 0 {
			b.open.Store(true)
		} else if spun < yieldingSpins && b.awake.Load() && !b.open.Load() {
			// A core that is kept awake is never idle, so it steals no goroutine. It takes those that yield.
			runtime.Gosched()
		}
	}
}

// anotherIsRunning reports whether other ticks came between ours more often than preemption explains.
func (b *Barrier) anotherIsRunning() bool {
	last, met := b.ticks.Add(1), 0
	for i := 0; i < spinBatch && met < 2 && !b.open.Load(); i++ {
		now := b.ticks.Add(1)
		if now != last+1 {
			met++
		}
		last = now
	}
	return met == 2
}
