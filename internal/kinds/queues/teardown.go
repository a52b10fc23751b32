package queues

import (
	"context"

	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// Audit makes the steps that are still deferred when the script ends.
func (m *queueMachine) Audit() *machine.Violation {
	if len(m.deferred) == 0 {
		return nil
	}
	var v *machine.Violation
	if failed := m.clock.Run(func() { _, v = m.runDeferred() }); failed != nil {
		return failed
	}
	return v
}

// NextTeardownStep serves the waiters, pops every item, makes sure that there is no other, and closes the
// queue.
func (m *queueMachine) NextTeardownStep() (script.Step, bool) {
	switch {
	case m.finished || m.closed && m.model.Len() == 0 && m.free == nil:
		m.clock.End()
		return script.Step{}, false
	case m.waitersOn(out) > 0:
		return m.simplestStep(in), true
	case m.model.Len() > 0:
		return m.simplestStep(out), true
	}
	for !m.closed && m.finalChecksDone < len(finalChecks) {
		s := script.Step{Op: finalChecks[m.finalChecksDone]}
		if m.finalChecksDone++; m.allows(s) {
			return s, true
		}
	}
	return script.Step{Op: commondef.Close}, true
}

// finalChecks are the steps that teardown makes on the empty queue, if it has them.
var finalChecks = [...]script.Op{queuedef.TryPop, queuedef.Len, commondef.Validate}

// simplestStep returns a step that moves an item. That is the Try call, unless it might fail and there is
// a blocking call to use. A Try call that does fail beside a waiter is made again.
func (m *queueMachine) simplestStep(s side) script.Step {
	unsure := m.closed || m.p.SpuriousFail && len(m.calls.Waiting) > 0
	if m.queue.canTry(s) && (!unsure || !m.queue.canBlock(s)) {
		return script.Step{Op: [...]script.Op{in: queuedef.TryPush, out: queuedef.TryPop}[s]}
	}
	return script.Step{Op: [...]script.Op{in: queuedef.Push, out: queuedef.Pop}[s]}
}

// TeardownSteps estimates the steps of NextTeardownStep.
func (m *queueMachine) TeardownSteps() int {
	return m.model.Len() + len(m.calls.Waiting) + len(finalChecks) + 1
}

// Abort gets the waiters to return if it can, and closes the queue.
func (m *queueMachine) Abort() {
	defer m.clock.End()
	m.clock.Run(func() {
		m.calls.Abort(m.p.NoCancel, func(w *scriptedCall) { m.unblock(w.side) })
		if !m.finished {
			m.finish()
		}
	})
}

// unblock offers an item or a slot to a call on side s that cannot be cancelled.
func (m *queueMachine) unblock(s side) {
	if m.closed {
		return
	}
	queue, c := m.queue, m.newCall(s.other(), !m.queue.canTry(s.other()))
	waiting.Offer(func() { queue.perform(context.Background(), &c) })
}
