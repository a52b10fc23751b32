package waiting

import (
	"runtime"
	"runtime/metrics"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/internal/base/racebuild"
)

// How long letWaitersPark waits on the real clock. A target may spin for a while before it parks, so
// the first few waits of a thorough run are long. A shrunk script has no more than those.
const (
	shortParkWait    = 4 * time.Microsecond
	longParkWait     = 200 * time.Microsecond
	numLongParkWaits = 8
)

// letWaitersPark lets the waiters run until they have parked. On the real clock it may return too soon,
// which can hide a bug but never makes one up: the rules hold for a waiter that is still on its way.
func (c *Clock) letWaitersPark() {
	c.Env.AddWork(workOfParkWait)
	switch c.parkWaits++; {
	case c.Env.Scheduler != nil:
		c.allParked = c.Env.Scheduler.Settle(func() bool { return false })
	case c.bubble != nil:
		synctest.Wait()
	case c.mayWaitLong():
		c.allParked = yieldUntilIdle(longParkWait)
	default:
		c.allParked = yieldUntilIdle(shortParkWait)
	}
}

func (c *Clock) mayWaitLong() bool { return c.Env.Thorough && c.parkWaits <= numLongParkWaits }

// quiescent reports whether the waiters, of which there are some, have all parked. On the real clock and
// under the race detector it is false: nothing tells the detector that a waiter has parked, so it
// would blame a Len that rightly takes no lock.
func (c *Clock) quiescent() bool {
	if c.bubble != nil {
		return true
	}
	if c.Env.Scheduler != nil {
		return c.allParked
	}
	if !c.allParked && c.mayWaitLong() {
		c.parkWaits++
		c.allParked = descendantsAsleep()
	}
	return c.allParked && !racebuild.Enabled
}

// SurelyParked follows Settle, and reports whether every waiter is asleep beyond doubt. It is for a rule
// that rests on the order in which they came, and on the real clock is far slower than Settle.
func (c *Clock) SurelyParked() bool {
	const tries = 4
	if c.bubble != nil || c.Env.Scheduler != nil {
		return c.quiescent()
	}
	for range tries {
		if c.Env.AddWork(workOfParkWait); descendantsAsleep() {
			return true
		}
		yieldUntilIdle(longParkWait)
	}
	return false
}

// yieldUntilIdle yields until the scheduler has no other goroutine to run, and reports whether that
// happened within limit. It is cheap, but other work in the process makes it report false.
// So does Go 1.25, which lacks these counts: there it yields for the whole of limit.
func yieldUntilIdle(limit time.Duration) bool {
	counts := []metrics.Sample{
		{Name: "/sched/goroutines/runnable:goroutines"},
		{Name: "/sched/goroutines/running:goroutines"},
	}
	runtime.Gosched()
	for start := time.Now(); time.Since(start) < limit; {
		metrics.Read(counts)
		if counts[0].Value.Kind() == metrics.KindBad || counts[0].Value.Uint64() > 0 {
			runtime.Gosched()
		} else if counts[1].Value.Uint64() <= 1 {
			return true
		}
	}
	return false
}
