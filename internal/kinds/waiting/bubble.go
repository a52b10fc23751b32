package waiting

import (
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

const realTimeAdvice = "This ran on the virtual clock of testing/synctest. If the target waits by spinning or on a mutex, promise RealTime."

// A bubble is a goroutine under testing/synctest that runs what it is handed. Its channels are made
// outside, so virtual time stands still between steps.
type bubble struct {
	env    *machine.Env
	work   chan func()
	done   chan *machine.Violation
	gone   chan struct{} // closed when the bubble has ended
	left   bool          // once gone: goroutines were still blocked in it
	advice string        // for a step that keeps the virtual clock from running
	tick   time.Duration
	ticker *time.Ticker // on the real clock, to time a step that keeps the virtual one from running
	broken bool         // a step has been abandoned, so it takes no more work
	ended  bool
}

// newBubble takes enter as machine.Env has it.
func newBubble(env *machine.Env, enter func(func()), advice string) *bubble {
	b := &bubble{
		env: env, work: make(chan func(), 1), done: make(chan *machine.Violation, 1), gone: make(chan struct{}),
		advice: advice, tick: max(env.Timeout/10, time.Microsecond),
	}
	b.ticker = time.NewTicker(b.tick)
	go func() {
		defer close(b.gone)
		// synctest panics if goroutines stay blocked for good. During a step, run reports that as a hang.
		// After the last step they are waiters that have been reported, or the target's own goroutines,
		// which it may have no Close to stop.
		defer func() { b.left = recover() != nil }()
		enter(b.serve)
	}()
	return b
}

// serve gives the work a goroutine of its own, and a new one if the target ends that with
// runtime.Goexit. To end the bubble's first goroutine would end the test.
func (b *bubble) serve() {
	left := make(chan bool)
	for more := true; more; more = <-left {
		go func() {
			exited := true
			defer func() { left <- exited }()
			for f := range b.work {
				b.call(f)
			}
			exited = false
		}()
	}
}

func (b *bubble) call(f func()) {
	var v *machine.Violation
	defer func() { b.done <- v }()
	run.Catch(&v, true, f)
}

// run calls f in the bubble. It returns a violation if f panics, blocks for good, or takes longer than
// the step's timeout plus extra.
func (b *bubble) run(extra time.Duration, f func()) *machine.Violation {
	if b.broken {
		return machine.RuleHang.Broke("an earlier call has not returned")
	}
	b.work <- f
	for waited := time.Duration(0); waited <= b.env.Timeout+extra; waited += b.tick {
		select {
		case v := <-b.done:
			return v
		case <-b.gone:
			b.abandon()
			return machine.RuleHang.Broke("a call that should not wait is blocked, and so is every other goroutine")
		case <-b.ticker.C:
			b.env.Heartbeat()
		}
	}
	b.abandon()
	v := machine.RuleHang.Broke("a call neither returned nor went to sleep within %v", b.env.Timeout)
	v.Advice, v.Stack = b.advice, awakeBubbleStack()
	return v
}

// abandon gives up on a step that is still under way in the bubble.
func (b *bubble) abandon() {
	b.broken = true
	b.env.Abandon()
	b.end()
}

// end stops the bubble, and waits a little for it to go: a goroutine of the target may keep it alive.
func (b *bubble) end() {
	if b.ended {
		return
	}
	b.ended = true
	b.ticker.Stop()
	close(b.work)
	if b.broken {
		return
	}
	select {
	case <-b.gone:
	case <-time.After(100 * time.Millisecond):
	}
}
