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
}

const (
	leastSpins = 1 << 15 // for each use, however little patience is left
	spinBatch  = 256
)

// Allow adds to the spins that the gate may spend in waiting. A spin takes a few nanoseconds.
func (g *Gate) Allow(spins int64) { g.patience.Add(spins) }

// Shut makes the gate ready for use again. No goroutine may be at it.
func (g *Gate) Shut() { g.open.Store(runtime.GOMAXPROCS(0) == 1) }

// Pass returns when another goroutine is running beside this one, or patience has run out.
func (g *Gate) Pass() {
	for spun := 0; !g.open.Load(); spun += spinBatch {
		if g.accompanied() || spun >= leastSpins && g.patience.Add(-spinBatch) < 0 {
			g.open.Store(true)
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
