package queues

import (
	"context"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// A scripted call is one that a step makes.
type scripted struct {
	call
	name      script.Name
	cancel    context.CancelFunc // nil unless it has a goroutine of its own
	cancelled bool
	parked    bool // it has outlived its step
	contended bool // a waiter was inside the queue with it
	excused   bool // the queue may have been full, or empty, while it ran
	drawn     int  // see picture
	broke     *machine.Violation
}

// title names the call in a message.
func (c *scripted) title() string {
	if c.parked {
		return fmt.Sprintf("%s, the waiter %s,", c.request(), c.name)
	}
	return c.request()
}

func (m *queueMachine) waiting(s side) (n int) {
	for _, w := range m.waiters {
		if w.side == s {
			n++
		}
	}
	return n
}

func (m *queueMachine) waiter(name script.Name) *scripted {
	if i := slices.IndexFunc(m.waiters, func(w *scripted) bool { return w.name == name }); i >= 0 {
		return m.waiters[i]
	}
	return nil
}

func (m *queueMachine) newCall(s side, blocking bool) call {
	c := call{side: s, blocking: blocking}
	if s == in {
		m.issued++
		c.value = m.issued
	}
	if m.closed && m.model.Len() == 0 {
		m.sinceDry++
	}
	return c
}

// block makes a blocking call. It gets a goroutine even if it should not wait, since it may.
func (m *queueMachine) block(s script.Step) (machine.Outcome, *machine.Violation) {
	m.env.AddWork(workOfWaiter)
	ctx, cancel := context.WithCancel(context.Background())
	w := &scripted{call: m.newCall(sideOf(s.Op), true), name: s.Name, cancel: cancel}
	if w.cancelled = s.Op == queuedef.PushCancelled || s.Op == queuedef.PopCancelled; w.cancelled {
		cancel()
	}
	m.waiters, m.made = append(m.waiters, w), m.made[:0]
	m.drawStart(w)
	queue, returned := m.queue, m.returned
	go func() {
		defer func() { returned <- w }()
		run.Catch(&w.broke, true, func() { queue.perform(ctx, &w.call) })
	}()
	if v := m.settle(); v != nil {
		return machine.Done, v
	}
	if w.parked = slices.Contains(m.waiters, w); w.parked || !w.ok {
		return machine.Refused, nil
	}
	return machine.Done, nil
}

// volley makes the queued steps one straight after the other, and only then lets the waiters settle.
func (m *queueMachine) volley() (machine.Outcome, *machine.Violation) {
	steps, outcome, n := m.queued, machine.Done, m.model.Len()
	m.queued, m.made = m.queued[:0], m.made[:0]
	for i, s := range steps {
		switch s.Op {
		case queuedef.Cancel, queuedef.CancelAnd:
			w := m.waiter(s.Name)
			w.cancelled = true
			m.drawEvent(s.Op, s.Name)
			w.cancel()
		case commondef.Close:
			m.drawEvent(s.Op, 0)
			if v := m.shut(); v != nil {
				return machine.Done, v
			}
		default:
			c := &m.tries[i]
			if outcome = machine.Refused; m.direct(c, s.Op, n) {
				outcome, n = machine.Done, n+c.side.gain()
			}
		}
	}
	return outcome, m.settle()
}

// direct makes a call that cannot wait, on a queue that has n items if no waiter has moved.
func (m *queueMachine) direct(c *scripted, op script.Op, n int) bool {
	s := sideOf(op)
	*c = scripted{
		call:      m.newCall(s, op == queuedef.Push || op == queuedef.Pop || !m.queue.canTry(s)),
		contended: len(m.waiters) > 0,
		excused:   !m.admits(s, n+m.waiting(s)*s.gain()),
	}
	m.drawStart(c)
	m.queue.perform(context.Background(), &c.call)
	m.ended(c)
	return c.ok
}

func (m *queueMachine) ended(c *scripted) {
	m.made = append(m.made, c)
	m.drawEnd(c)
}

// settle collects every waiter that can go on, lets the rest park, and judges the step's calls.
func (m *queueMachine) settle() *machine.Violation {
	v := m.collect()
	if v == nil {
		v = m.judge()
	}
	m.drawStep(v)
	return v
}

func (m *queueMachine) collect() *machine.Violation {
	for len(m.waiters) > 0 {
		var w *scripted
		if due := m.due(); due != nil {
			var end ending
			if w, end = await(m, m.returned, nil); end != arrived {
				return m.oversleeps(due, end)
			}
		} else {
			m.rest()
			if len(m.returned) == 0 {
				break
			}
			w = <-m.returned
		}
		m.waiters = slices.DeleteFunc(m.waiters, func(other *scripted) bool { return other == w })
		if w.cancel(); w.broke != nil {
			return w.broke
		}
		m.ended(w)
	}
	return nil
}

// count returns the number of items after the calls that have ended.
func (m *queueMachine) count() int {
	n := m.model.Len()
	for _, c := range m.made {
		if c.ok {
			n += c.side.gain()
		}
	}
	return n
}

// due returns a waiter that has no reason to wait, or nil. Another may go in its place.
func (m *queueMachine) due() *scripted {
	if i := slices.IndexFunc(m.waiters, func(w *scripted) bool { return w.cancelled }); i >= 0 {
		return m.waiters[i]
	}
	n := m.count()
	for _, w := range m.waiters {
		if m.closed || m.admits(w.side, n) {
			return w
		}
	}
	return nil
}

func (m *queueMachine) oversleeps(w *scripted, end ending) *machine.Violation {
	var v *machine.Violation
	switch {
	case w.cancelled:
		v = queuedef.RuleCancel.Broke("%s still waits after its context has ended", w.title())
		v.Advice = "If Push and Pop ignore their context, promise NoCancel."
	case m.closed:
		v = queuedef.RuleWakeup.Broke("%s still waits after Close", w.title()).Under("CloseDrains")
	default:
		v = queuedef.RuleWakeup.Broke("%s still waits, and the queue holds %s", w.title(), m.load(m.count()))
		if !w.parked && w.side == in {
			v.Advice = holdsAdvice
		}
	}
	return m.blame(w, end.judge(v))
}
