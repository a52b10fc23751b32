package queues

import (
	"runtime"
	"runtime/metrics"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/machine"
)

// An ending is how a wait for a goroutine came out.
type ending uint8

const (
	arrived  ending = iota
	sleeping        // it is blocked
	spinning        // it keeps running
)

// judge returns the violation of a call that never came back. One that spins is a hang, because
// the shrinker knows that each try of a hang may leave a core busy for good.
func (e ending) judge(v *machine.Violation) *machine.Violation {
	if e == spinning {
		v.Rule = machine.RuleHang
	}
	return v
}

// A goroutine that is ready to run may be kept from it for this long by a loaded machine.
const leastPatience = time.Second

// await receives from c, and gives up after a step's timeout in which progress, if given, has
// stood still. It adds up its own sleeps and reads no clock, so a process that was suspended does
// not wake up to a false alarm.
//
// Shrinking could not afford that timeout for each try. So once a waiter has slept through it, and
// the target is known to be at fault, it is enough to see every goroutine asleep.
func await[T any](m *queueMachine, c <-chan T, progress func() int64) (T, ending) {
	timeout := m.env.Timeout
	hasty := m.target.Passive || int64(timeout) <= m.target.overslept.Load()
	var (
		waited   time.Duration
		last     int64
		seenDeep int
		none     T
	)
	for {
		tick := min(time.Millisecond+waited/4, timeout/20+1)
		if m.bubble != nil {
			tick = timeout
		}
		select {
		case v := <-c:
			return v, arrived
		case <-time.After(tick):
		}
		m.env.Heartbeat()
		if waited += tick; progress != nil && progress() != last {
			last, waited, seenDeep = progress(), 0, 0
			continue
		}
		if m.bubble != nil {
			seenDeep = 2 // virtual time passes only when all are asleep
		} else if seenDeep++; !hasty && waited < timeout || !asleep() {
			seenDeep = 0
		}
		switch {
		case len(c) > 0:
		case seenDeep >= 2:
			if m.bubble == nil && !hasty {
				m.target.overslept.Store(int64(timeout))
			}
			return none, sleeping
		case seenDeep == 0 && waited >= max(timeout, leastPatience):
			return none, spinning
		}
	}
}

// How long rest waits on the real clock. A queue may spin for a while before it parks, so the first
// few rests of a thorough run are long. A shrunk script has no others.
const (
	shortRest = 4 * time.Microsecond
	longRest  = 200 * time.Microsecond
	longRests = 8
)

// rest lets the waiters run until they have parked. On the real clock it may return too soon, which
// can hide a bug but never makes one up: the rules hold for a waiter that is still on its way.
func (m *queueMachine) rest() {
	m.env.AddWork(workOfRest)
	switch m.rests++; {
	case m.bubble != nil:
		synctest.Wait()
	case m.unhurried():
		m.parked = idle(longRest)
	default:
		m.parked = idle(shortRest)
	}
}

func (m *queueMachine) unhurried() bool { return m.env.Thorough && m.rests <= longRests }

// still reports whether no call is running, parked waiters aside. On the real clock nothing tells
// the race detector that a waiter has parked, so it would blame a Len that rightly takes no lock.
func (m *queueMachine) still() bool {
	if len(m.waiters) == 0 || m.bubble != nil {
		return true
	}
	if !m.parked && m.unhurried() {
		m.rests++
		m.parked = asleep()
	}
	return m.parked && !racebuild.Enabled
}

// idle yields until the scheduler has no other goroutine to run, and reports whether it came to that
// within limit. It is cheap, but other work in the process keeps it from knowing.
func idle(limit time.Duration) bool {
	counts := []metrics.Sample{
		{Name: "/sched/goroutines/runnable:goroutines"},
		{Name: "/sched/goroutines/running:goroutines"},
	}
	runtime.Gosched()
	for start := time.Now(); time.Since(start) < limit; {
		metrics.Read(counts)
		if counts[0].Value.Uint64() > 0 {
			runtime.Gosched()
		} else if counts[1].Value.Uint64() <= 1 {
			return true
		}
	}
	return false
}
