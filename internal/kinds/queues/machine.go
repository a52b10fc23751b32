package queues

import (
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

// A queueMachine is one instance of a queue, and what it should hold.
type queueMachine struct {
	target   *Target
	p        *Promises
	env      *machine.Env
	capacity int
	holds    int
	bubble   *bubble // nil on the real clock
	queue    Queue
	free     func() error // see NewWithFree; nil for most queues

	model  model.Queue[uint64]
	tied   map[uint64]uint64 // see key
	issued uint64            // the highest value given out
	pushed int

	waiters  []*scripted    // in order of arrival
	returned chan *scripted // gets each of them
	queued   []script.Step  // to be made with the next step
	made     []*scripted    // the calls that have ended in this step
	tries    [mostQueued + 1]scripted
	balked   int // spurious failures in a row
	rests    int
	parked   bool // on the real clock, every waiter has been seen asleep
	picture  picture

	gate barrier.Barrier
	// A free-running step has had its time. No loop yields after that: beside busy goroutines each
	// yield takes whole time slices, and a few hundred would look like a hang.
	hurry    atomic.Bool
	closed   bool
	sinceDry int  // calls made since it was both closed and empty
	checked  int  // how many of lastChecks NextTeardownStep has been through
	over     bool // nothing more may be called
}

func (m *queueMachine) open() (err error) {
	m.queue, m.free, err = m.target.instance(m.capacity)
	m.model, m.returned = model.Queue[uint64]{Capacity: m.holds}, make(chan *scripted, mostWaiters+1)
	m.closed, m.over = false, err != nil
	return err
}

// inside runs f where the instance lives. In a bubble it may take extra beyond the step's timeout.
func (m *queueMachine) inside(extra time.Duration, f func()) *machine.Violation {
	if m.bubble != nil {
		return m.bubble.run(extra, f)
	}
	f()
	return nil
}

func (m *queueMachine) leave() {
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
		share := timeFor(s)
		m.hurry.Store(false)
		defer time.AfterFunc(share, func() { m.hurry.Store(true) }).Stop()
		extra = share + leastPatience
	}
	if m.bubble == nil {
		return m.step(s)
	}
	return m.stepInBubble(s, extra)
}

func (m *queueMachine) stepInBubble(s script.Step, extra time.Duration) (machine.Outcome, *machine.Violation) {
	var (
		outcome machine.Outcome
		v       *machine.Violation
	)
	if broke := m.bubble.run(extra, func() { outcome, v = m.step(s) }); broke != nil {
		return machine.Done, broke
	}
	return outcome, v
}

// step makes a step that allows has let through.
func (m *queueMachine) step(s script.Step) (machine.Outcome, *machine.Violation) {
	m.env.AddWork(workOfCall)
	switch s.Op {
	case queuedef.PushAnd, queuedef.PopAnd, queuedef.CancelAnd:
		m.queued = append(m.queued, s)
		return machine.Done, nil
	case queuedef.Len:
		return machine.Done, m.checkLen(m.model.Len())
	case commondef.Validate:
		return machine.Done, m.validate()
	case commondef.Action:
		return machine.Done, m.act(action.Find(m.queue.Extra, s.Label), s.Args[0])
	case commondef.Race, queuedef.Burst, queuedef.CloseRace:
		return machine.Done, m.runFree(s)
	case commondef.Close:
		if m.closed || !m.p.CloseDrains {
			return machine.Done, m.finish()
		}
	case queuedef.Push, queuedef.Pop, queuedef.PushCancelled, queuedef.PopCancelled:
		if len(m.queued) == 0 {
			return m.block(s)
		}
	}
	m.queued = append(m.queued, s)
	return m.volley()
}

// soft returns v, or nil if its rule is ignored. It is for rules after which the run can go on.
func (m *queueMachine) soft(v *machine.Violation) *machine.Violation {
	if m.env.Ignores(v.Rule) {
		return nil
	}
	return v
}

func (m *queueMachine) checkLen(want int) *machine.Violation {
	if m.queue.Len == nil {
		return nil
	}
	if n := m.queue.Len(); n != want {
		return m.soft(queuedef.RuleLen.Broke("Len is %d, and the queue holds %s", n, items(want)))
	}
	return nil
}

func (m *queueMachine) validate() *machine.Violation {
	if m.queue.Validate == nil || m.closed {
		return nil
	}
	if err := m.queue.Validate(); err != nil {
		return m.soft(commondef.RuleValidate.Broke("%v", err))
	}
	return nil
}

func (m *queueMachine) act(a *action.Action, arg uint64) *machine.Violation {
	if err := a.Run(arg); err != nil {
		return commondef.RuleAction.Broke("%s(%d): %v", a.Name, arg, err)
	}
	if a.Resets {
		m.model, m.tied = model.Queue[uint64]{Capacity: m.holds}, nil
	}
	m.made = m.made[:0]
	return m.settle()
}

// shut calls Close, if there is one and it has not been called.
func (m *queueMachine) shut() *machine.Violation {
	if m.closed {
		return nil
	}
	if m.closed = true; m.queue.Close != nil {
		if err := m.queue.Close(); err != nil {
			return m.soft(commondef.RuleClose.Broke("%v", err))
		}
	}
	return nil
}

// finish ends the instance.
func (m *queueMachine) finish() *machine.Violation {
	if v := m.shut(); v != nil {
		return v
	}
	if m.over = true; m.free != nil {
		if err := m.free(); err != nil {
			return m.soft(commondef.RuleClose.Broke("%v", err))
		}
	}
	return nil
}
