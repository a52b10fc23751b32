package waiting

import (
	"time"

	"github.com/allocheck/allocheck/internal/machine"
)

// classify returns the violation of a call that never came back. One that spins is reported as a hang,
// which tells the shrinker that each try may leave a core busy for good. A scheduler can end it.
func (c *Clock) classify(e machine.WaitEnd, v *machine.Violation) *machine.Violation {
	if e == machine.Spinning && c.Env.Scheduler == nil {
		v.Rule = machine.RuleHang
	}
	return v
}

// LeastHangTime is the least time after which a goroutine that is not asleep counts as stuck, however
// short the timeout. A loaded computer may keep one from running for nearly that long.
const LeastHangTime = time.Second

// await receives from c. It gives up after a step's timeout in which progress, if not nil, has not
// changed, and says whether the goroutines were then asleep. It adds up its own sleeps and reads no
// clock, so a process that was suspended does not wake up to a false alarm.
//
// Shrinking could not afford that timeout for each try. So once a waiter has slept through it, which shows
// that the target is at fault, it is enough to see every goroutine asleep twice in a row. For a Passive
// target that is enough from the start.
func await[T any](clock *Clock, c <-chan T, progress func() int64) (T, machine.WaitEnd) {
	timeout := clock.Env.Timeout
	trustSleep := clock.Patience.Passive || int64(timeout) <= clock.Patience.timeoutSleptThrough.Load()
	var (
		waited       time.Duration
		lastProgress int64
		timesAsleep  int
		none         T
	)
	if s := clock.Env.Scheduler; s != nil {
		if end := s.Await(func() bool { return len(c) > 0 }); end != machine.Arrived {
			return none, end
		}
		return <-c, machine.Arrived
	}
	for {
		tick := min(time.Millisecond+waited/4, timeout/20+1)
		if clock.bubble != nil {
			tick = timeout
		}
		select {
		case v := <-c:
			return v, machine.Arrived
		case <-time.After(tick):
		}
		clock.Env.Heartbeat()
		if waited += tick; progress != nil && progress() != lastProgress {
			lastProgress, waited, timesAsleep = progress(), 0, 0
			continue
		}
		if clock.bubble != nil {
			timesAsleep = 2 // virtual time passes only when all are asleep
		} else if timesAsleep++; !trustSleep && waited < timeout || !descendantsAsleep() {
			timesAsleep = 0
		}
		switch {
		case len(c) > 0: // it has come after all
		case timesAsleep >= 2:
			if clock.bubble == nil && !trustSleep {
				clock.Patience.timeoutSleptThrough.Store(int64(timeout))
			}
			return none, machine.Sleeping
		case timesAsleep == 0 && waited >= max(timeout, LeastHangTime):
			return none, machine.Spinning
		}
	}
}

// exitGrace is how long goroutines get to leave a target that has broken a rule.
const exitGrace = 5 * time.Millisecond

// awaitBriefly receives n values from c, or as many as arrive within exitGrace.
func awaitBriefly[T any](c <-chan T, n int) {
	late := time.After(exitGrace)
	for range n {
		select {
		case <-c:
		case <-late:
			return
		}
	}
}
