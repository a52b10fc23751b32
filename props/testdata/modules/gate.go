package gate

import "sync/atomic"

// A Gate is a semaphore that forgets to look again before it takes.
type Gate struct {
	Capacity int64
	held     int64
}

func (g *Gate) TryAcquire(n int64) bool {
	if atomic.LoadInt64(&g.held)+n > g.Capacity { // the race
		return false
	}
	atomic.AddInt64(&g.held, n)
	return true
}

func (g *Gate) Release(n int64) { atomic.AddInt64(&g.held, -n) }
