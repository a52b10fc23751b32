package queues

import (
	"context"
	"time"

	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// Audit makes the steps that were held back for one that never came.
func (m *queueMachine) Audit() *machine.Violation {
	if len(m.queued) == 0 {
		return nil
	}
	var v *machine.Violation
	if broke := m.inside(0, func() { _, v = m.volley() }); broke != nil {
		return broke
	}
	return v
}

// NextTeardownStep serves the waiters, pops every item, makes sure that there is no other, and closes the queue.
func (m *queueMachine) NextTeardownStep() (script.Step, bool) {
	switch {
	case m.over || m.closed && m.model.Len() == 0 && m.free == nil:
		m.leave()
		return script.Step{}, false
	case m.waiting(out) > 0:
		return m.plainStep(in), true
	case m.model.Len() > 0:
		return m.plainStep(out), true
	}
	for !m.closed && m.checked < len(lastChecks) {
		s := script.Step{Op: lastChecks[m.checked]}
		if m.checked++; m.allows(s) {
			return s, true
		}
	}
	return script.Step{Op: commondef.Close}, true
}

var lastChecks = [...]script.Op{queuedef.TryPop, queuedef.Len, commondef.Validate}

// plainStep returns the simplest step that is sure to move an item. Beside a waiter a Try call may
// not be, and is made again if it fails.
func (m *queueMachine) plainStep(s side) script.Step {
	unsure := m.closed || m.p.SpuriousFail && len(m.waiters) > 0
	if m.queue.canTry(s) && (!unsure || !m.queue.canBlock(s)) {
		return script.Step{Op: [...]script.Op{in: queuedef.TryPush, out: queuedef.TryPop}[s]}
	}
	return script.Step{Op: [...]script.Op{in: queuedef.Push, out: queuedef.Pop}[s]}
}

// TeardownSteps estimates the steps of NextTeardownStep.
func (m *queueMachine) TeardownSteps() int {
	return m.model.Len() + len(m.waiters) + len(lastChecks) + 1
}

// How long goroutines get to leave a queue that has broken a rule.
const leavingTime = 5 * time.Millisecond

// Abort gets the waiters out if it can, and closes the queue.
func (m *queueMachine) Abort() {
	defer m.leave()
	m.inside(0, func() {
		for _, w := range m.waiters {
			w.cancel()
			m.dislodge(w.side)
		}
		awaitBriefly(m.returned, len(m.waiters))
		if !m.over {
			m.finish()
		}
	})
}

// dislodge offers what it needs to a call that cannot be cancelled, and may be spinning. The queue
// is broken, so nobody waits for the offer or looks at what comes of it.
func (m *queueMachine) dislodge(s side) {
	if !m.p.NoCancel || m.closed {
		return
	}
	queue, c := m.queue, m.newCall(s.other(), !m.queue.canTry(s.other()))
	go run.Catch(new(*machine.Violation), false, func() { queue.perform(context.Background(), &c) })
}

// awaitBriefly returns those of the next n values that arrive within leavingTime.
func awaitBriefly[T any](c <-chan T, n int) (got []T) {
	for late := time.After(leavingTime); len(got) < n; {
		select {
		case v := <-c:
			got = append(got, v)
		case <-late:
			return got
		}
	}
	return got
}
