package waiting

import (
	"runtime/debug"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

const timelineAdvice = "The promise Timed runs it on the virtual clock of testing/synctest, which stands still while a goroutine " +
	"spins, or waits for a mutex, for the system or on a channel that was made outside open."

// A Timeline is the virtual clock of one instance whose target reads the time. The machine stays on the real
// clock, and hands over the calls of the target. Its methods panic with the violation if such a call panics or hangs.
type Timeline struct {
	// Keep is never collected if the instance leaves goroutines behind. A finalizer that stops them would use
	// their channels from outside the bubble, which kills the process.
	Keep any

	bubble  *bubble
	mark    string // see bubbleMark
	inside  bool
	passed  time.Duration
	settles func() // calls next, and waits for the target's goroutines
	next    func()
}

// NewTimeline returns nil where no virtual clock is to be had.
func NewTimeline(env *machine.Env) *Timeline {
	enter := env.Bubble
	if enter == nil {
		enter = ownBubble
	}
	if enter == nil {
		return nil
	}
	b := newBubble(env, enter, timelineAdvice)
	t := &Timeline{bubble: b}
	b.work <- func() {
		if env.Picture != nil {
			t.mark = bubbleMark()
		}
	}
	select {
	case <-b.done:
	case <-b.gone: // synctest refuses to nest, and under the old timers of asynctimerchan=1
		b.end()
		return nil
	}
	t.settles = func() {
		t.next()
		synctest.Wait()
	}
	return t
}

// Outside reports whether a call of the target has yet to be handed over. It is false for a nil Timeline.
func (t *Timeline) Outside() bool { return t != nil && !t.inside }

// Call calls f on the virtual clock, or directly if the Timeline is nil.
func (t *Timeline) Call(f func()) {
	if !t.Outside() {
		f()
		return
	}
	t.inside = true
	v := t.bubble.run(0, f)
	if !t.bubble.broken { // or else f may still be running
		t.inside = false
	}
	if v != nil {
		panic(v)
	}
}

// Do is Call, and then lets the target's goroutines run until all are blocked, so that a script repeats.
func (t *Timeline) Do(f func()) {
	if !t.Outside() {
		f()
		return
	}
	t.next = f
	t.Call(t.settles)
}

// Passed returns the time that Pass has let pass.
func (t *Timeline) Passed() time.Duration { return t.passed }

// LeftStacks follows End, and returns the stacks of the goroutines that were left, if the run has a Picture.
// It stops the world to do so.
func (t *Timeline) LeftStacks() string {
	if t.mark == "" {
		return ""
	}
	var stacks []string
	for _, g := range run.Goroutines() {
		if strings.HasSuffix(g.State, t.mark) {
			stacks = append(stacks, g.Frames)
		}
	}
	return strings.Join(stacks, "\n\n")
}

// bubbleMark returns how a dump of the stacks ends the header of each goroutine in the caller's bubble.
func bubbleMark() string {
	header, _, _ := strings.Cut(string(debug.Stack()), "\n")
	return header[max(strings.Index(header, "synctest bubble"), 0):]
}

// kept holds the Keep of each Timeline that has left goroutines.
var kept struct {
	sync.Mutex
	all []any
}

// End stops the clock for good, and reports whether goroutines of the target were left blocked. It may be called again.
func (t *Timeline) End() (left bool) {
	if t.bubble.ended {
		return false
	}
	t.bubble.end()
	select {
	case <-t.bubble.gone:
		if !t.bubble.left {
			return false
		}
		left = true
	default:
	}
	kept.Lock()
	defer kept.Unlock()
	kept.all = append(kept.all, t.Keep)
	return left
}
