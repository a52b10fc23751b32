package queues

import (
	"time"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	mostGoroutines = 8
	mostRounds     = 4096

	// How long the goroutines may wait for a second core.
	spinsPerStep  = 1 << 19
	spinsPerRound = 1 << 15
)

// timeFor returns how long a free-running step goes on. It is more than a step needs, unless the
// queue is slow or the machine is short of cores, where one whose waiters spin might take minutes.
func timeFor(s script.Step) time.Duration {
	round := 250 * time.Microsecond
	if s.Op == queuedef.Burst {
		round *= 8
	}
	return 60*time.Millisecond + time.Duration(s.Args[1])*round
}

// runFree makes a race, a burst or a close-race. Each round begins and ends with an empty queue.
func (m *queueMachine) runFree(s script.Step) *machine.Violation {
	for m.model.Len() > 0 {
		if _, v := m.step(m.plainStep(out)); v != nil {
			return v
		}
		m.env.Heartbeat()
	}
	work := uint64(workOfRace)
	if s.Op == queuedef.Burst {
		work = workOfBurst
	}
	m.env.AddWork(work * s.Args[1])
	dice := rng.New(s.Args[2], 0)
	m.gate.AddSpins(spinsPerStep)
	defer m.gate.LetCoreSleep()
	for i := 0; i < int(s.Args[1]) && (i == 0 || !m.hurry.Load()); i++ {
		m.gate.AddSpins(spinsPerRound)
		if v := m.runRound(s, i, &dice); v != nil {
			return v
		}
	}
	return nil
}

// runRound makes round i of a step.
func (m *queueMachine) runRound(s script.Step, i int, dice *rng.Rand) *machine.Violation {
	way, duels := m.duels(s.Op, dice)
	if !duels {
		m.gate.LetCoreSleep() // a longer round needs the second core for those that it wakes
		r := m.plan(s.Op, int(s.Args[0]), dice)
		// Keeping every call makes a race rarer, so even a burst that is being drawn has rounds without.
		r.record = r.brief || m.env.Picture != nil && i/8%2 == 0
		return m.conduct(r)
	}
	for n := 0; n < duelsPerRound && (n == 0 || !m.hurry.Load()); n++ {
		m.gate.KeepCoreAwake(&m.hurry)
		r := m.planDuel(dice, way, s.Op == queuedef.CloseRace)
		r.record = m.env.Picture != nil && n%2 == 0
		if v := m.conduct(r); v != nil {
			return v
		}
	}
	return nil
}

// conduct plays a round, and leaves an open, empty queue for the next.
func (m *queueMachine) conduct(r *round) *machine.Violation {
	defer m.env.Heartbeat()
	v := r.play()
	if v == nil {
		return m.reopen()
	}
	if v.Advice == "" {
		v.Under("Concurrent")
	}
	return v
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
