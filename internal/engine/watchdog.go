package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/allocheck/allocheck/internal/script"
)

const (
	isolateAdvice = "Check with props.Isolate() to run the target in a child process, which survives this and shrinks it in full."

	// The watchdog counts its own ticks and reads no clock, so a process that was suspended or
	// starved does not wake up to a false hang.
	ticksToHang = 10
	// How long a cancelled job waits for the call in hand.
	cancelGrace = time.Second
	// How long a call that is past its timeout has to show that it was only held up.
	reviveGrace = 500 * time.Millisecond
)

// guard runs body on a new goroutine, and turns a panic, a fault or a hang into l.violation. It
// reports false if it has left the goroutine behind, inside a call: the lane is then of no more use.
func (l *lane) guard(ctx context.Context, timeout, stopAfter time.Duration, stacks bool, body func()) bool {
	l.done = make(chan struct{})
	go l.shield(stacks, body)

	ticker := time.NewTicker(max(timeout/ticksToHang, time.Microsecond))
	defer ticker.Stop()
	var (
		cancelled = ctx.Done()
		timeUp    <-chan time.Time
		giveUp    <-chan time.Time
		lastCalls int64
		lastBeats uint64
		still     int
	)
	if stopAfter > 0 {
		timeUp = time.After(stopAfter)
	}
	for {
		select {
		case <-l.done:
			return true
		case <-timeUp:
			l.stop.Store(true)
		case <-cancelled:
			l.stop.Store(true)
			cancelled, giveUp = nil, time.After(cancelGrace)
		case <-giveUp:
			if l.abandon(l.calls.Load()) {
				return false
			}
			giveUp = time.After(time.Millisecond)
		case <-ticker.C:
			calls, beats := l.calls.Load(), l.env.beats.Load()
			if still++; calls != lastCalls || beats != lastBeats {
				lastCalls, lastBeats, still = calls, beats, 0
			}
			if still >= ticksToHang && l.abandon(calls) {
				l.violation = RuleHang.Broke("%s did not return within %v", Doing(l.log.Steps), timeout)
				l.violation.Advice = isolateAdvice
				if stacks {
					l.violation.Stack = familyStacks(l.id.Load())
				}
				return false
			}
		}
	}
}

// abandon takes the lane over if it is still inside the given call.
func (l *lane) abandon(calls int64) bool {
	return calls%2 == 1 && l.calls.CompareAndSwap(calls, abandoned)
}

// revive waits a little for the call of an abandoned lane, and takes the lane back if it ends.
func (l *lane) revive(ctx context.Context) bool {
	if l.calls.Load() >= 0 {
		return false // the machine reported the hang, and not the watchdog
	}
	for range ticksToHang {
		select {
		case <-l.done:
			l.calls.Store(0)
			return true
		case <-ctx.Done():
			return false
		case <-time.After(reviveGrace / ticksToHang):
		}
	}
	return false
}

// Doing names the call that a run is in when it has begun these steps.
func Doing(steps []script.Step) string {
	if len(steps) == 0 {
		return "opening the target"
	}
	return fmt.Sprintf("%q", steps[len(steps)-1])
}

func (l *lane) shield(stacks bool, body func()) {
	defer close(l.done)
	if stacks {
		l.id.Store(ownGoroutine())
	}
	var v *Violation
	defer func() {
		// Leave the call that panicked, unless the watchdog was there first.
		calls := l.calls.Load()
		switch {
		case v == nil || calls < 0 || !l.calls.CompareAndSwap(calls, calls+calls%2):
		case calls%2 == 0 && v.Rule == RulePanic:
			l.err = fmt.Errorf("allocheck itself panicked, outside any call of the target: %s\n%s", v.Message, v.Stack)
		default:
			l.violation = v
		}
	}()
	Catch(&v, stacks, body)
}

// Catch calls f, and sets *v if it panics, faults on memory or ends the goroutine. A machine puts
// it around any goroutine of its own that calls the target.
func Catch(v **Violation, stack bool, f func()) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	returned := false
	defer func() {
		if returned {
			return
		}
		switch cause := recover().(type) {
		case *Violation:
			*v = cause
			return
		case nil:
			*v = RulePanic.Broke("the target ended its goroutine, as runtime.Goexit and t.Fatal do")
		case interface{ Addr() uintptr }:
			*v = RuleCrash.Broke("memory fault at address %#x", cause.Addr())
			(*v).Advice = isolateAdvice
		default:
			*v = RulePanic.Broke("%v", cause)
		}
		if stack {
			(*v).Stack = TrimStack(string(debug.Stack()))
		}
	}()
	f()
	returned = true
}
