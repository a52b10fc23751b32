package queues

import (
	"runtime"
	"runtime/metrics"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/internal/base/racebuild"
)

// How long letWaitersPark waits on the real clock. A queue may spin for a while before it parks, so
// the first few waits of a thorough run are long. A shrunk script has no more than those.
const (
	shortParkWait    = 4 * time.Microsecond
	longParkWait     = 200 * time.Microsecond
	numLongParkWaits = 8
)

// letWaitersPark lets the waiters run until they have parked. On the real clock it may return too soon,
// which can hide a bug but never makes one up: the rules hold for a waiter that is still on its way.
func (m *queueMachine) letWaitersPark() {
	m.env.AddWork(workOfParkWait)
	switch m.parkWaits++; {
	case m.bubble != nil:
		synctest.Wait()
	case m.mayWaitLong():
		m.allParked = yieldUntilIdle(longParkWait)
	default:
		m.allParked = yieldUntilIdle(shortParkWait)
	}
}

func (m *queueMachine) mayWaitLong() bool { return m.env.Thorough && m.parkWaits <= numLongParkWaits }

// quiescent reports whether no call is running, parked waiters aside. On the real clock and under the
// race detector it is false beside any waiter: nothing tells the detector that the waiter has parked, so
// it would blame a Len that rightly takes no lock.
func (m *queueMachine) quiescent() bool {
	if len(m.waiters) == 0 || m.bubble != nil {
		return true
	}
	if !m.allParked && m.mayWaitLong() {
		m.parkWaits++
		m.allParked = descendantsAsleep()
	}
	return m.allParked && !racebuild.Enabled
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
