package queues

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/allocheck/allocheck/internal/base/barrier"
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/model"
)

// A queueMachine is one instance of a queue beside its model.
type queueMachine struct {
	target   *Target
	p        *Promises
	env      *machine.Env
	capacity int     // what the instance was opened with
	holds    int     // how many items fit
	bubble   *bubble // nil on the real clock
	queue    Queue
	free     func() error // see NewWithFree; nil for most queues

	model     model.Queue[uint64] // holds keys, which are mostly the values themselves
	tieKeys   map[uint64]uint64   // see key
	lastValue uint64              // the highest that a push has been given
	pushed    int                 // scripted pushes that have succeeded

	// For scripted steps.
	waiters       []*scriptedCall                // blocking calls that have not been collected, oldest first
	returned      chan *scriptedCall             // gets each waiter when its call returns
	deferred      []script.Step                  // -and steps, to be made with the next step
	stepCalls     []*scriptedCall                // the calls that have returned during this step
	directCalls   [mostDeferred + 1]scriptedCall // room for a step's calls, to save allocating them
	spuriousFails int                            // in a row
	parkWaits     int                            // how often the run has waited for the waiters to park
	allParked     bool                           // on the real clock, every waiter has been seen asleep
	history       scriptHistory

	// For concurrent steps.
	barrier barrier.Barrier
	// timeUp is set once the step has passed its timeLimit. No loop yields after that: beside busy
	// goroutines each yield takes whole time slices, and a few hundred would look like a hang.
	timeUp atomic.Bool
	// What the run's Pace allows a round to push. It is read before the step, since a bubble has another clock.
	mostLive  int
	runIsOver atomic.Bool

	closed            bool
	callsSinceDrained int  // calls made since the queue was both closed and empty
	finalChecksDone   int  // how many of finalChecks NextTeardownStep has been through
	finished          bool // nothing more may be called
}

// open gives the machine a fresh instance and an empty model.
func (m *queueMachine) open() (err error) {
	m.queue, m.free, err = m.target.instance(m.capacity)
	m.model, m.returned = model.Queue[uint64]{Capacity: m.holds}, make(chan *scriptedCall, mostWaiters+1)
	m.closed, m.finished = false, err != nil
	return err
}

// maybeInBubble runs f in the bubble if there is one, and then returns what bubble.run does.
func (m *queueMachine) maybeInBubble(f func()) *machine.Violation {
	if m.bubble != nil {
		return m.bubble.run(0, f)
	}
	f()
	return nil
}

func (m *queueMachine) endBubble() {
	if m.bubble != nil {
		m.bubble.end()
	}
}

// Apply makes one step.
func (m *queueMachine) Apply(next *script.Step) (machine.Outcome, *machine.Violation) {
	s := *next
	if !m.allows(s) {
		return machine.Skipped, nil
	}
	var extra time.Duration
	if s.Op == commondef.Race || s.Op == queuedef.Burst || s.Op == queuedef.CloseRace {
		limit := timeLimit(s)
		m.timeUp.Store(false)
		defer time.AfterFunc(limit, func() { m.timeUp.Store(true) }).Stop()
		extra = limit + leastHangTime
		m.runIsOver.Store(false)
		if m.mostLive = math.MaxInt; m.env.Pace != nil {
			m.mostLive = m.env.Pace.MostLive()
			defer time.AfterFunc(m.env.Pace.Left()/2, func() { m.runIsOver.Store(true) }).Stop()
		}
	}
	if m.bubble == nil {
		return m.step(s)
	}
	return m.stepInBubble(s, extra)
}

// stepInBubble is apart from Apply so that only runs in a bubble pay for its escaping variables.
func (m *queueMachine) stepInBubble(s script.Step, extra time.Duration) (machine.Outcome, *machine.Violation) {
	var (
		outcome machine.Outcome
		v       *machine.Violation
	)
	if failed := m.bubble.run(extra, func() { outcome, v = m.step(s) }); failed != nil {
		return machine.Done, failed
	}
	return outcome, v
}

// step makes a step that allows has let through.
func (m *queueMachine) step(s script.Step) (machine.Outcome, *machine.Violation) {
	m.env.AddWork(workOfCall)
	switch s.Op {
	case queuedef.PushAnd, queuedef.PopAnd, queuedef.CancelAnd:
		m.deferred = append(m.deferred, s)
		return machine.Done, nil
	case queuedef.Len:
		return machine.Done, m.checkLen(m.model.Len())
	case commondef.Validate:
		return machine.Done, m.validate()
	case commondef.Action:
		return machine.Done, m.runAction(action.Find(m.queue.Extra, s.Label), s.Args[0])
	case commondef.Race, queuedef.Burst, queuedef.CloseRace:
		return machine.Done, m.runConcurrent(s)
	case commondef.Close:
		// With CloseDrains the first Close is a scripted call, and the run goes on.
		if m.closed || !m.p.CloseDrains {
			return machine.Done, m.finish()
		}
	case queuedef.Push, queuedef.Pop, queuedef.PushCancelled, queuedef.PopCancelled:
		if len(m.deferred) == 0 {
			return m.callBlocking(s)
		}
	}
	// What is left cannot wait, and is made straight after the steps that were deferred for it.
	m.deferred = append(m.deferred, s)
	return m.runDeferred()
}

func (m *queueMachine) checkLen(want int) *machine.Violation {
	if m.queue.Len == nil {
		return nil
	}
	if n := m.queue.Len(); n != want {
		return m.env.UnlessIgnored(queuedef.RuleLen.Broke("Len is %d, and the queue holds %s", n, items(want)))
	}
	return nil
}

func (m *queueMachine) validate() *machine.Violation {
	if m.queue.Validate == nil || m.closed {
		return nil
	}
	if err := m.queue.Validate(); err != nil {
		return m.env.UnlessIgnored(commondef.RuleValidate.Broke("%v", err))
	}
	return nil
}

// runAction runs one of the queue's Extra. It may have made room, so the waiters settle afterwards.
func (m *queueMachine) runAction(a *action.Action, arg uint64) *machine.Violation {
	if err := a.Run(arg); err != nil {
		return commondef.RuleAction.Broke("%s(%d): %v", a.Name, arg, err)
	}
	if a.Resets {
		m.model, m.tieKeys = model.Queue[uint64]{Capacity: m.holds}, nil
	}
	m.stepCalls = m.stepCalls[:0]
	return m.settle()
}

// closeOnce calls Close, if there is one and it has not been called.
func (m *queueMachine) closeOnce() *machine.Violation {
	if m.closed {
		return nil
	}
	if m.closed = true; m.queue.Close != nil {
		if err := m.queue.Close(); err != nil {
			return m.env.UnlessIgnored(commondef.RuleClose.Broke("%v", err))
		}
	}
	return nil
}

// finish closes and frees the instance.
func (m *queueMachine) finish() *machine.Violation {
	if v := m.closeOnce(); v != nil {
		return v
	}
	if m.finished = true; m.free != nil {
		if err := m.free(); err != nil {
			return m.env.UnlessIgnored(commondef.RuleClose.Broke("%v", err))
		}
	}
	return nil
}
