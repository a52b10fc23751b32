package engine

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"time"
)

const (
	isolateAdvice = "Check with props.Isolate() to run the target in a child process, which survives this and shrinks it in full."

	// The watchdog counts its own ticks and reads no clock, so a process that was suspended or
	// starved does not wake up to a false hang.
	ticksToHang = 10
	// How long a cancelled job waits for the call in hand.
	cancelGrace = time.Second
)

// guard runs body on a new goroutine, and turns a panic, a fault or a hang into l.violation. It
// reports false if it has left the goroutine behind, inside a call: the lane is then of no more use.
func (l *lane) guard(ctx context.Context, timeout, stopAfter time.Duration, stacks bool, body func()) bool {
	done := make(chan struct{})
	go l.shield(done, stacks, body)

	ticker := time.NewTicker(max(timeout/ticksToHang, time.Microsecond))
	defer ticker.Stop()
	if stopAfter > 0 {
		defer time.AfterFunc(stopAfter, func() { l.stop.Store(true) }).Stop()
	}
	var (
		cancelled = ctx.Done()
		giveUp    <-chan time.Time
		lastCalls int64
		lastBeats uint64
		still     int
	)
	for {
		select {
		case <-done:
			return true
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
				l.violation = RuleHang.Broke("%s did not return within %v", l.doing(), timeout)
				l.violation.Advice = isolateAdvice
				if stacks {
					l.violation.Stack = newestLaneStack()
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

func (l *lane) doing() string {
	if len(l.log.Steps) == 0 {
		return "opening the target"
	}
	return fmt.Sprintf("%q", l.log.Steps[len(l.log.Steps)-1])
}

func (l *lane) shield(done chan<- struct{}, stacks bool, body func()) {
	v := (*Violation)(nil)
	defer func() {
		if v != nil {
			// Leave the call that panicked, unless the watchdog was there first.
			if calls := l.calls.Load(); calls < 0 || !l.calls.CompareAndSwap(calls, calls+calls%2) {
				return
			}
			l.violation = v
		}
		close(done)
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
			(*v).Stack = trimStack(string(debug.Stack()))
		}
	}()
	f()
	returned = true
}

// trimStack keeps the frames between the panic and the runner.
func trimStack(stack string) string {
	lines := strings.Split(strings.TrimSpace(stack), "\n")[1:]
	first, end := 0, len(lines)
	for i := 0; i+1 < len(lines); i += 2 {
		if strings.HasPrefix(lines[i], "panic(") {
			first = i + 2
		}
	}
	for i := first + 2; i < len(lines); i++ {
		if strings.Contains(lines[i], "/internal/engine.") && !strings.Contains(lines[i], "engine.Catch.func") {
			end = i
			break
		}
	}
	return strings.Join(lines[first:end], "\n")
}

// newestLaneStack returns the stack of the lane that started last. Older ones are earlier hangs.
func newestLaneStack() string {
	all := make([]byte, 1<<20)
	all = all[:runtime.Stack(all, true)]
	newest, stack := 0, ""
	for goroutine := range strings.SplitSeq(string(all), "\n\n") {
		var id int
		if _, err := fmt.Sscanf(goroutine, "goroutine %d", &id); err == nil && id > newest && strings.Contains(goroutine, "(*lane).play") {
			newest, stack = id, trimStack(goroutine)
		}
	}
	return stack
}
