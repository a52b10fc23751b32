package queues

import (
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// runConcurrent makes a race, a burst or a close-race. It first pops what scripted steps have left,
// since each round begins and ends with an empty queue.
func (m *queueMachine) runConcurrent(s script.Step) *machine.Violation {
	for m.model.Len() > 0 {
		if _, v := m.step(m.simplestStep(out)); v != nil {
			return v
		}
		m.env.Heartbeat()
	}
	return m.clock.Rounds(s, func(i int, rand *rng.Rand) *machine.Violation { return m.runRound(s, i, rand) })
}

// runRound makes round i of a step.
func (m *queueMachine) runRound(s script.Step, i int, rand *rng.Rand) *machine.Violation {
	waitSide, isWakeup := m.chooseWakeupRace(s.Op, rand)
	if !isWakeup {
		m.clock.Barrier.LetCoreSleep() // a longer round needs the second core for the goroutines that it wakes
		r := m.plan(s.Op, int(s.Args[0]), rand)
		// Recording every call makes a collision rarer, so even for a picture a burst records only
		// half of its rounds.
		r.Record = r.short || m.env.Picture != nil && i/8%2 == 0
		return m.runAndReopen(r)
	}
	return m.clock.WakeupRaces(func(record bool) *machine.Violation {
		r := m.planWakeupRace(rand, waitSide, s.Op == queuedef.CloseRace)
		r.Record = record
		return m.runAndReopen(r)
	})
}

// runAndReopen runs a round, and leaves an open, empty queue for the next.
func (m *queueMachine) runAndReopen(r *round) *machine.Violation {
	v := r.run()
	if v == nil {
		return m.reopen()
	}
	return v.UnderUnlessAdvised("Concurrent")
}

// reopen puts a fresh instance in the place of one that a round has closed.
func (m *queueMachine) reopen() *machine.Violation {
	if !m.closed {
		return nil
	}
	if v := m.finish(); v != nil {
		return v
	}
	if err := m.open(); err != nil {
		return queuedef.RuleError.Broke("after a Close, %v", err)
	}
	return nil
}
