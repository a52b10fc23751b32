package waiting

import (
	"sync/atomic"
	"time"

	"github.com/allocheck/allocheck/internal/base/barrier"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Patience says how long the waiters of a target are given to wake on the real clock. All its
// instances share one.
type Patience struct {
	// Passive says that the target has no timer and no goroutine of its own. Then a waiter that is
	// seen asleep while nothing else runs will never wake, and there is no need to wait for it.
	Passive bool

	// timeoutSleptThrough is the longest timeout that a waiter has slept through, in nanoseconds.
	// See await.
	timeoutSleptThrough atomic.Int64
}

// A Clock makes the steps of one instance, on virtual time, on real time or under a scheduler.
type Clock struct {
	Env      *machine.Env
	Patience *Patience
	// Step makes a step that the machine has allowed.
	Step func(script.Step) (machine.Outcome, *machine.Violation)

	bubble    *bubble // nil on the real clock
	parkWaits int     // how often the run has waited for the waiters to park
	allParked bool    // on the real clock, every waiter has been seen asleep

	Barrier barrier.Barrier
	// TimeUp is set once a race has passed its timeLimit. No loop yields after that: beside busy
	// goroutines each yield takes whole time slices, and a few hundred would look like a hang.
	TimeUp atomic.Bool
}

// Open calls open, in a bubble if virtual is set and the runner offers one. It is for
// machine.Target's Open, and so panics with a violation.
func (c *Clock) Open(virtual bool, open func() error) (err error) {
	if virtual && c.Env.Bubble != nil && c.Env.Scheduler == nil {
		c.bubble = newBubble(c.Env, c.Env.Bubble, realTimeAdvice)
	}
	if v := c.Run(func() { err = open() }); v != nil {
		c.End()
		panic(v)
	}
	if err != nil {
		c.End()
	}
	return err
}

// Run calls f. In a bubble it returns a violation if f panics or hangs, which the runner cannot see there.
func (c *Clock) Run(f func()) *machine.Violation {
	if c.bubble != nil {
		return c.bubble.run(0, f)
	}
	f()
	return nil
}

// start runs f on a new goroutine, which has that number under a scheduler.
func (c *Clock) start(number int, f func()) {
	if c.Env.Scheduler != nil {
		c.Env.Scheduler.Go(number, f)
	} else {
		go f()
	}
}

// told makes a call, and tells the scheduler of it if there is one.
func (c *Clock) told(name script.Name, request, result func() string, call func()) {
	s := c.Env.Scheduler
	if s == nil {
		call()
		return
	}
	spell := func(text func() string) string {
		if c.Env.Picture == nil {
			return ""
		}
		return If(name != 0, name.String()+" = ") + text()
	}
	s.Begin(spell(request))
	call()
	s.End(spell(result))
}

// End follows the last call of the instance.
func (c *Clock) End() {
	if c.bubble != nil {
		c.bubble.end()
	}
}

// Apply calls Step.
func (c *Clock) Apply(s *script.Step) (machine.Outcome, *machine.Violation) {
	c.Env.AddWork(workOfCall)
	var extra time.Duration
	if IsRace(s.Op) {
		if c.Env.Scheduler != nil {
			return machine.Skipped, nil
		}
		limit := timeLimit(s)
		c.TimeUp.Store(false)
		defer time.AfterFunc(limit, func() { c.TimeUp.Store(true) }).Stop()
		extra = limit + LeastHangTime
	}
	if c.bubble == nil {
		return c.Step(*s)
	}
	return c.applyInBubble(*s, extra)
}

// applyInBubble is apart from Apply so that only runs in a bubble pay for its escaping variables.
func (c *Clock) applyInBubble(s script.Step, extra time.Duration) (machine.Outcome, *machine.Violation) {
	var (
		outcome machine.Outcome
		v       *machine.Violation
	)
	if failed := c.bubble.run(extra, func() { outcome, v = c.Step(s) }); failed != nil {
		return machine.Done, failed
	}
	return outcome, v
}
