package waiting

import (
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

// A Round is some goroutines calling the target at once, with nothing to keep them in step. C is a
// kind's record of one call.
type Round[C any] struct {
	Clock *Clock
	// Spell returns a call as a message or a picture has it.
	Spell func(c *C, returned bool) string

	Record bool // every call is logged
	Jitter int  // the longest pause between calls, in spins
	// Preempting makes calls collide without a second core. One lane calls without a break. The other, the
	// interrupter, sleeps very briefly again and again, and makes a few calls in between. The system runs a
	// thread that wakes ahead of others, so the first lane is preempted at an arbitrary point in a call even
	// where the two share a core, as on a loaded computer they mostly do.
	Preempting bool

	Running []*Lane[C]

	lanes     []*Lane[C]
	exits     chan *Lane[C] // gets each lane as it leaves
	blamedEnd int64         // of the call that no order explains

	time               atomic.Int64 // see eventLog
	_                  CacheLine
	interrupterStarted atomic.Bool
	Stop               atomic.Bool // each lane is to leave after the call in hand
	Failed             atomic.Bool // a rule has been broken
}

// A CacheLine keeps fields that different cores write apart.
type CacheLine [64]byte

// A Lane is one goroutine of a round. It reports a violation by panicking with it.
type Lane[C any] struct {
	ID   int // its number in messages
	Rand rng.Rand
	// SleepsEvery, for the interrupter, is how many calls it makes between sleeps, on average.
	SleepsEvery int
	// Delayed is set if a scheduler let time pass during its last call. A timeout may then be why that failed.
	Delayed bool

	step      int // in a group, 1 more than the index of the step that it is making
	delays    int // the scheduler's, when its call began
	round     *Round[C]
	log       eventLog[C]
	violation *machine.Violation
	_         CacheLine
}

// SleepsPerPreemption is how often the interrupter of a round should sleep.
const SleepsPerPreemption = 12

// spinsForInterrupter is how long a lane waits for the interrupter to start.
const spinsForInterrupter = 1 << 22

// DrawJitter returns a Jitter.
func DrawJitter(rand *rng.Rand) int { return [...]int{0, 0, 32, 256}[rand.Intn(4)] }

// DrawSleepsEvery returns a SleepsEvery.
func DrawSleepsEvery(rand *rng.Rand) int { return [...]int{3, 8, 8, 64}[rand.Intn(4)] }

// AddLane adds a lane with the next ID, whose log has room for so many calls. None may be running.
func (r *Round[C]) AddLane(rand *rng.Rand, calls int) *Lane[C] {
	l := &Lane[C]{ID: len(r.lanes), Rand: rng.New(rand.Uint64(), 0), round: r}
	l.log.events = make([]Event[C], 0, calls)
	r.lanes = append(r.lanes, l)
	return l
}

// Lanes returns the lanes by ID.
func (r *Round[C]) Lanes() []*Lane[C] { return r.lanes }

// Start runs f as the lane, which must not be running.
func (l *Lane[C]) Start(f func()) {
	r := l.round
	if cap(r.exits) < len(r.lanes) {
		r.exits = make(chan *Lane[C], len(r.lanes))
	}
	r.Running = append(r.Running, l)
	exits := r.exits
	r.Clock.start(l.ID, func() {
		defer func() {
			if l.violation != nil && r.Clock.Env.Scheduler != nil {
				r.Failed.Store(true) // which ends the story here
			}
			exits <- l
		}()
		run.Catch(&l.violation, true, f)
	})
}

// AwaitStart holds the lane back until another can collide with it. The clock's Barrier must have been Reset.
func (l *Lane[C]) AwaitStart() {
	switch r := l.round; {
	case !r.Preempting:
		r.Clock.Barrier.Wait()
	case l.SleepsEvery > 0:
		r.interrupterStarted.Store(true)
		shortSleep()
	case runtime.GOMAXPROCS(0) > 1:
		spinUntil(&r.interrupterStarted, spinsForInterrupter)
	}
}

// MaybeSleep is what the interrupter does between its calls.
func (l *Lane[C]) MaybeSleep() {
	if l.SleepsEvery > 0 && l.Rand.OneIn(l.SleepsEvery) {
		shortSleep()
	}
}

// Pause shifts the lane's calls against the others', so that they meet at every offset.
func (l *Lane[C]) Pause() {
	if l.round.Jitter > 0 {
		for range l.Rand.Intn(l.round.Jitter) {
			l.round.Failed.Load() // only to take time
		}
	}
}

// Fail blames the lane's last call, and ends its goroutine.
func (l *Lane[C]) Fail(v *machine.Violation) {
	l.log.blameLast()
	v.Message = fmt.Sprintf("in goroutine %d, %s", l.ID, v.Message)
	panic(v)
}

// AwaitExit waits for a lane to leave, and returns the rule that it broke, if any. The caller makes sure
// that at least one has no reason to stay. If none leaves, and progress stands still, the violation is
// what stuck returns for their IDs.
func (r *Round[C]) AwaitExit(progress func() int64, stuck func(ids []int) *machine.Violation) *machine.Violation {
	l, end := await(r.Clock, r.exits, progress)
	if end == machine.Arrived {
		return r.left(l)
	}
	var ids []int
	for _, l := range r.Running {
		ids = append(ids, l.ID)
	}
	return r.Clock.classify(end, stuck(ids))
}

// left takes in a lane that has left, and returns the rule that it broke, if any.
func (r *Round[C]) left(l *Lane[C]) *machine.Violation {
	r.Running = slices.DeleteFunc(r.Running, func(other *Lane[C]) bool { return other == l })
	return l.violation
}

// AwaitAll is AwaitExit until every lane has left.
func (r *Round[C]) AwaitAll(progress func() int64, stuck func(ids []int) *machine.Violation) *machine.Violation {
	for len(r.Running) > 0 {
		if v := r.AwaitExit(progress, stuck); v != nil {
			return v
		}
	}
	return nil
}

// Abort ends a round that has broken a rule. It draws the history, with the calls that blamed reports at
// fault if it is not nil, and gives the lanes a moment to leave after unblock.
func (r *Round[C]) Abort(blamed func(*C) bool, unblock func()) {
	r.Failed.Store(true)
	if r.draw(blamed); r.Clock.Env.Scheduler == nil { // a scheduler ends them itself
		unblock()
		awaitBriefly(r.exits, len(r.Running))
	}
}
