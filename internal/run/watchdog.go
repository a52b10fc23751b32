package run

import (
	"context"
	"fmt"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	isolateAdvice = "Check with props.Isolate() to run the target in a child process, which survives this and shrinks it in full."

	// The watchdog counts its own ticks and reads no clock, so a process that was suspended or
	// starved does not wake up to a false hang.
	ticksToHang = 10
	// How long a cancelled run waits for the call in hand.
	cancelGrace = time.Second
	// How long a call that is past its timeout has to show that it was only delayed.
	returnGrace = 500 * time.Millisecond
)

// guard runs body on a new goroutine, and turns a panic, a fault or a hang into c.violation. It
// reports false if it has left the goroutine behind, inside a call: the Caller is then of no more use.
func (c *Caller) guard(ctx context.Context, timeout, stopAfter time.Duration, stacks bool, body func()) bool {
	c.done = make(chan struct{})
	go c.runAndRecover(stacks, body)

	ticker := time.NewTicker(max(timeout/ticksToHang, time.Microsecond))
	defer ticker.Stop()
	var (
		cancelled  = ctx.Done()
		timeUp     <-chan time.Time
		giveUp     <-chan time.Time
		lastCalls  int64
		lastBeats  uint64
		quietTicks int
	)
	if stopAfter > 0 {
		timeUp = time.After(stopAfter)
	}
	for {
		select {
		case <-c.done:
			return true
		case <-timeUp:
			c.stop.Store(true)
		case <-cancelled:
			c.stop.Store(true)
			cancelled, giveUp = nil, time.After(cancelGrace)
		case <-giveUp:
			if c.abandon(c.calls.Load()) {
				return false
			}
			giveUp = time.After(time.Millisecond)
		case <-ticker.C:
			calls, beats := c.calls.Load(), c.env.Heartbeats()
			if quietTicks++; calls != lastCalls || beats != lastBeats {
				lastCalls, lastBeats, quietTicks = calls, beats, 0
			}
			var uncontrolled string
			if quietTicks > 0 && c.scheduled.Load() {
				uncontrolled = whatEscapes(quietTicks >= ticksToHang, timeout)
			}
			if (quietTicks >= ticksToHang || uncontrolled != "") && c.abandon(calls) {
				c.uncontrolled = uncontrolled
				c.violation = BrokeInCall(machine.RuleHang, c.log.Steps, "", fmt.Sprintf(" did not return within %v", timeout))
				c.violation.Advice = isolateAdvice
				if stacks {
					c.violation.Stack = stacksWithChildren(c.id.Load())
				}
				return false
			}
		}
	}
}

// abandon takes the Caller over if it is still inside the given call.
func (c *Caller) abandon(calls int64) bool {
	return calls%2 == 1 && c.calls.CompareAndSwap(calls, abandoned)
}

// awaitReturn waits a little for the call of an abandoned Caller, and takes the Caller back if it ends.
func (c *Caller) awaitReturn(ctx context.Context) bool {
	if c.calls.Load() >= 0 {
		return false // the machine reported the hang, and not the watchdog
	}
	for range ticksToHang {
		select {
		case <-c.done:
			c.calls.Store(0)
			return true
		case <-ctx.Done():
			return false
		case <-time.After(returnGrace / ticksToHang):
		}
	}
	return false
}

// BrokeInCall returns a violation of rule by the call that a run is in when it has begun these steps.
// Its message is before, the name of that call, and after.
func BrokeInCall(rule machine.Rule, steps []script.Step, before, after string) *machine.Violation {
	if len(steps) == 0 {
		return rule.Broke("%sopening the target%s", before, after)
	}
	v := rule.Broke("%s%q%s", before, steps[len(steps)-1], after)
	v.WithoutStep = before + "the call" + after
	return v
}

func (c *Caller) runAndRecover(stacks bool, body func()) {
	defer close(c.done)
	if stacks {
		c.id.Store(OwnGoroutine())
	}
	var v *machine.Violation
	defer func() {
		// Leave the call that panicked, unless the watchdog was there first.
		calls := c.calls.Load()
		switch {
		case v == nil || calls < 0 || !c.calls.CompareAndSwap(calls, calls+calls%2):
		case calls%2 == 0 && v.Rule == machine.RulePanic:
			c.err = fmt.Errorf("allocheck itself panicked, outside any call of the target: %s\n%s", v.Message, v.Stack)
		default:
			c.violation = v
		}
	}()
	Catch(&v, stacks, body)
}
