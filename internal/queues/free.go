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
	for i, left := 0, duelsPerRound*int(s.Args[1]); left > 0 && (i == 0 || !m.hurry.Load()); i++ {
		r, cost := m.plan(s.Op, int(s.Args[0]), &dice), duelsPerRound
		if r.duel != nil {
			cost = 1
		}
		left -= cost
		m.gate.Allow(spinsPerRound)
		// Keeping every call makes a race rarer, so even a burst that is being drawn has rounds without.
		r.record = r.brief || m.env.Sketch != nil && i/8%2 == 0
		if v := r.play(); v != nil {
			if v.Advice == "" {
				v.Under("Concurrent")
			}
			return v
		}
		if v := m.reopen(); v != nil {
			return v
		}
		m.env.Beat()
	}
	return nil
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
