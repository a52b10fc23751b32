package engine

import (
	"runtime"
	"sync/atomic"
)

// A Gate holds goroutines back until two of them are running on different cores at once. That two
// have arrived is not enough: on a busy machine they often share a core, take turns, and never
// collide. It counts spins and reads no clock, so it also works under testing/synctest.
type Gate struct {
	patience atomic.Int64 // spins left, over all uses
	ticks    atomic.Int64
	open     atomic.Bool
	warm     atomic.Bool // a stoker is wanted
	stoked   atomic.Bool // and is there
}

const (
	leastSpins = 1 << 15 // for each use, however little patience is left
	spinBatch  = 256
	idleYields = 1 << 10 // after which the stoker leaves, so that a virtual clock can run
	// Beside busy goroutines each yield takes whole time slices, so one who waits makes few.
	yieldingSpins = 4 * spinBatch
)

// Allow adds to the spins that the gate may spend in waiting. A spin takes a few nanoseconds.
func (g *Gate) Allow(spins int64) { g.patience.Add(spins) }

// Shut makes the gate ready for use again. No goroutine may be at it.
func (g *Gate) Shut() { g.open.Store(runtime.GOMAXPROCS(0) == 1) }

// Warm keeps a second core awake until Cool, until late is set, or until the gate has had no use for
// a while. To wake one takes some 50 µs, which is far longer than a round of one or two calls.
func (g *Gate) Warm(late *atomic.Bool) {
	if g.warm.Store(true); runtime.GOMAXPROCS(0) > 1 && !g.stoked.Swap(true) {
		go g.stoke(late)
	}
}

// Cool ends Warm.
func (g *Gate) Cool() { g.warm.Store(false) }

// stoke is always ready to run, and gives way to any goroutine that has yielded.
func (g *Gate) stoke(late *atomic.Bool) {
	defer g.stoked.Store(false)
	for idle, last := 0, int64(0); idle < idleYields && g.warm.Load() && !late.Load(); idle++ {
		if now := g.ticks.Load(); now != last {
			idle, last = 0, now
		}
		runtime.Gosched()
	}
}

// Pass returns when another goroutine is running beside this one, or patience has run out.
func (g *Gate) Pass() {
	for spun := 0; !g.open.Load(); spun += spinBatch {
		if g.accompanied() || spun >= leastSpins && g.patience.Add(-spinBatch) < 0 {
			g.open.Store(true)
		} else if spun < yieldingSpins && g.stoked.Load() && !g.open.Load() {
			runtime.Gosched() // the stoker's core is never idle, so it takes no work that is not offered
		}
	}
}

// accompanied reports whether other ticks came between ours more often than preemption explains.
func (g *Gate) accompanied() bool {
	last, met := g.ticks.Add(1), 0
	for i := 0; i < spinBatch && met < 2 && !g.open.Load(); i++ {
		now := g.ticks.Add(1)
		if now != last+1 {
			met++
		}
		last = now
	}
	return met == 2
}
