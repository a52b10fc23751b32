package queues

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/collector"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/model"
)

// A queueMachine is one instance of a queue beside its model.
type queueMachine struct {
	target   *Target
	p        *Promises
	env      *machine.Env
	capacity int // what the instance was opened with
	holds    int // how many items fit
	clock    waiting.Clock
	bits     width
	queue    Queue
	free     func() error // see NewWithFree; nil for most queues

	model     model.Queue[uint64] // holds keys, which are mostly the values themselves
	tieKeys   map[uint64]uint64   // see key
	lastValue uint64              // the highest that a push has been given
	pushed    int                 // scripted pushes that have succeeded

	// For scripted steps.
	calls         waiting.Calls[*scriptedCall]
	deferred      []script.Step                          // -and steps, to be made with the next step
	directCalls   [waiting.MostDeferred + 1]scriptedCall // room for a step's calls, to save allocating them
	spuriousFails int                                    // in a row

	// For concurrent steps.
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
	if m.env.WantsCode() {
		m.env.NoteCode(m.target.described, m.queue)
	}
	m.model = m.emptyModel()
	m.calls.Open(&m.clock, m)
	m.closed, m.finished = false, err != nil
	return err
}

func (m *queueMachine) emptyModel() model.Queue[uint64] {
	return model.Queue[uint64]{Capacity: m.holds, Overwrites: m.p.Overwrites}
}

// Apply makes one step.
func (m *queueMachine) Apply(s *script.Step) (machine.Outcome, *machine.Violation) {
	if s.Op == commondef.Collect && !m.finished {
		return collector.Collect(m.env), nil
	}
	if !m.allows(*s) {
		return machine.Skipped, nil
	}
	if waiting.IsRace(s.Op) {
		m.runIsOver.Store(false)
		if m.mostLive = math.MaxInt; m.env.Pace != nil {
			m.mostLive = m.env.Pace.MostLive()
			defer time.AfterFunc(m.env.Pace.Left()/2, func() { m.runIsOver.Store(true) }).Stop()
		}
	}
	return m.clock.Apply(s)
}

// step makes a step that allows has let through.
func (m *queueMachine) step(s script.Step) (machine.Outcome, *machine.Violation) {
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
		return m.env.UnlessIgnored(queuedef.RuleLen.Broke("Len is %d, and the queue holds %s", n, items(want)).ShownBy("length != %d", want))
	}
	return nil
}

func (m *queueMachine) validate() *machine.Violation {
	if m.closed {
		return nil
	}
	return action.Validate(m.env, m.queue.Validate)
}

// runAction runs one of the queue's Extra. It may have made room, so the waiters settle afterwards.
func (m *queueMachine) runAction(a *action.Action, arg uint64) *machine.Violation {
	if v := action.Run(a, arg); v != nil {
		return v
	}
	if a.Resets {
		m.model, m.tieKeys = m.emptyModel(), nil
	}
	return m.calls.Settle()
}

// closeOnce calls Close, if there is one and it has not been called.
func (m *queueMachine) closeOnce() *machine.Violation {
	if m.closed {
		return nil
	}
	m.closed = true
	return action.Close(m.env, m.queue.Close)
}

// finish closes and frees the instance.
func (m *queueMachine) finish() *machine.Violation {
	if v := m.closeOnce(); v != nil {
		return v
	}
	m.finished = true
	return action.Close(m.env, m.free)
}
