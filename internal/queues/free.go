package queues

import (
	"time"

	"github.com/allocheck/allocheck/internal/engine"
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
	if s.Op == script.Burst {
		round *= 8
	}
	return 60*time.Millisecond + time.Duration(s.Args[1])*round
}

// runFree makes a race, a burst or a close-race. Each round begins and ends with an empty queue.
func (m *machine) runFree(s script.Step) *engine.Violation {
	for m.model.Len() > 0 {
		if _, v := m.step(m.plainStep(out)); v != nil {
			return v
		}
		m.env.Beat()
	}
	work := uint64(workOfRace)
	if s.Op == script.Burst {
		work = workOfBurst
	}
	m.env.Spend(work * s.Args[1])
	dice := engine.NewRand(s.Args[2], 0)
	m.gate.Allow(spinsPerStep)
	defer m.gate.Cool()
	for i := 0; i < int(s.Args[1]) && (i == 0 || !m.hurry.Load()); i++ {
		m.gate.Allow(spinsPerRound)
		if v := m.runRound(s, i, &dice); v != nil {
			return v
		}
	}
	return nil
}

// runRound makes round i of a step.
func (m *machine) runRound(s script.Step, i int, dice *engine.Rand) *engine.Violation {
	way, duels := m.duels(s.Op, dice)
	if !duels {
		m.gate.Cool() // a longer round needs the second core for those that it wakes
		r := m.plan(s.Op, int(s.Args[0]), dice)
		// Keeping every call makes a race rarer, so even a burst that is being drawn has rounds without.
		r.record = r.brief || m.env.Sketch != nil && i/8%2 == 0
		return m.conduct(r)
	}
	for n := 0; n < duelsPerRound && (n == 0 || !m.hurry.Load()); n++ {
		m.gate.Warm(&m.hurry)
		r := m.planDuel(dice, way, s.Op == script.CloseRace)
		r.record = m.env.Sketch != nil && n%2 == 0
		if v := m.conduct(r); v != nil {
			return v
		}
	}
	return nil
}

// conduct plays a round, and leaves an open, empty queue for the next.
func (m *machine) conduct(r *round) *engine.Violation {
	defer m.env.Beat()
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
func (m *machine) reopen() *engine.Violation {
	if !m.closed {
		return nil
	}
	if v := m.finish(); v != nil {
		return v
	}
	if err := m.open(); err != nil {
		return engine.RuleError.Broke("after a Close, %v", err)
	}
	return nil
}
