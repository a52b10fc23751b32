package queues

import (
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/collector"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// fields names what brings each step into a description.
var fields = map[script.Op]string{
	queuedef.TryPush: "TryPush", queuedef.TryPop: "TryPop", queuedef.Push: "Push", queuedef.Pop: "Pop",
	queuedef.PushCancelled: "Push", queuedef.PopCancelled: "Pop", queuedef.Len: "Len", commondef.Validate: "Validate",
	queuedef.PushAnd: "Concurrent", queuedef.PopAnd: "Concurrent", queuedef.Cancel: "Concurrent", queuedef.CancelAnd: "Concurrent",
	commondef.Race: "Concurrent", queuedef.Burst: "Concurrent", commondef.Close: "CloseDrains", queuedef.CloseRace: "CloseDrains",
}

// Verbs lists the steps that this instance has.
func (m *queueMachine) Verbs() []machine.Verb {
	q := &m.queue
	waits := m.p.Concurrent && (q.canBlock(in) || q.canBlock(out))
	cancels := !m.p.NoCancel
	verbs := make([]machine.Verb, 0, 17+len(q.Extra))
	offer := func(has bool, v machine.Verb) {
		if has {
			verbs = append(verbs, v)
		}
	}
	offer(q.canTry(in), machine.Verb{Op: queuedef.TryPush, Flow: machine.Fills, Weight: 100})
	offer(q.canTry(out), machine.Verb{Op: queuedef.TryPop, Flow: machine.Drains, Weight: 100})
	offer(q.canBlock(in), machine.Verb{Op: queuedef.Push, Flow: machine.Fills, Weight: 100, Flaky: waits})
	offer(q.canBlock(out), machine.Verb{Op: queuedef.Pop, Flow: machine.Drains, Weight: 100, Flaky: waits})
	offer(q.canBlock(in) && cancels, machine.Verb{Op: queuedef.PushCancelled, Weight: 12})
	offer(q.canBlock(out) && cancels, machine.Verb{Op: queuedef.PopCancelled, Weight: 12})
	offer(waits, machine.Verb{Op: queuedef.PushAnd, Weight: 60, Flaky: true})
	offer(waits, machine.Verb{Op: queuedef.PopAnd, Weight: 60, Flaky: true})
	offer(waits && cancels, machine.Verb{Op: queuedef.Cancel, Weight: 50})
	offer(waits && cancels, machine.Verb{Op: queuedef.CancelAnd, Weight: 40, Flaky: true})
	offer(q.Len != nil, machine.Verb{Op: queuedef.Len, Weight: 25})
	offer(q.Validate != nil, machine.Verb{Op: commondef.Validate, Weight: 9})
	offer(m.p.CloseDrains, machine.Verb{Op: commondef.Close, Weight: 4, Final: true})
	offer(m.p.Concurrent, waiting.RaceVerb(commondef.Race))
	offer(m.p.Concurrent, waiting.RaceVerb(queuedef.Burst))
	offer(m.p.Concurrent && m.p.CloseDrains, waiting.RaceVerb(queuedef.CloseRace))
	return collector.AppendVerb(action.AppendVerbs(verbs, q.Extra, uint64(m.capacity)), m.env)
}

// Pick chooses a waiter to cancel.
func (m *queueMachine) Pick(_ script.Op, c machine.Choice) script.Name { return m.calls.Pick(c) }

// Aim chooses an argument.
func (m *queueMachine) Aim(s *script.Step, i int, c machine.Choice) uint64 {
	if s.Op == commondef.Action {
		return action.Aim(action.Find(m.queue.Extra, s.Label), c, uint64(m.capacity))
	}
	return waiting.AimRace(s.Op, i, c)
}
