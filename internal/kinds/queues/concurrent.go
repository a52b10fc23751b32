package queues

import (
	"time"

	"github.com/allocheck/allocheck/internal/base/barrier"
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	mostGoroutines = 8
	mostRounds     = 4096

	// How long the workers may spin at the barrier, waiting for a second core.
	spinsPerStep  = 1 << 19
	spinsPerRound = 1 << 15
)

// timeLimit returns the time after which a concurrent step cuts its round short and starts no other. It
// is more than a step needs, unless the queue is slow or cores are short: a queue whose waiters spin
// might then take minutes.
func timeLimit(s script.Step) time.Duration {
	round := 250 * time.Microsecond
	if s.Op == queuedef.Burst {
		round *= 8
	}
	return 60*time.Millisecond + time.Duration(s.Args[1])*round
}

// runConcurrent makes a race, a burst or a close-race. It first pops what scripted steps have left,
// since each round begins and ends with an empty queue.
func (m *queueMachine) runConcurrent(s script.Step) *machine.Violation {
	for m.model.Len() > 0 {
		if _, v := m.step(m.simplestStep(out)); v != nil {
			return v
		}
		m.env.Heartbeat()
	}
	work := uint64(workOfRace)
	if s.Op == queuedef.Burst {
		work = workOfBurst
	}
	m.env.AddWork(work * s.Args[1])
	rand := rng.New(s.Args[2], 0)
	m.barrier.AddSpins(spinsPerStep)
	defer m.barrier.LetCoreSleep()
	for i := 0; i < int(s.Args[1]) && (i == 0 || !m.timeUp.Load()); i++ {
		m.barrier.AddSpins(spinsPerRound)
		if v := m.runRound(s, i, &rand); v != nil {
			return v
		}
	}
	if barrier.HasTwoCores() {
		m.env.Count(counterParallel, 1)
	}
	if s.Op == queuedef.CloseRace {
		m.env.Count(counterClosedInRace, 1)
	}
	return nil
}

// runRound makes round i of a step. Wake-up races are so short that several of them count as one round.
func (m *queueMachine) runRound(s script.Step, i int, rand *rng.Rand) *machine.Violation {
	waitSide, isWakeup := m.chooseWakeupRace(s.Op, rand)
	if !isWakeup {
		m.barrier.LetCoreSleep() // a longer round needs the second core for the goroutines that it wakes
		r := m.plan(s.Op, int(s.Args[0]), rand)
		// Recording every call makes a collision rarer, so even for a picture a burst records only
		// half of its rounds.
		r.record = r.short || m.env.Picture != nil && i/8%2 == 0
		return m.runAndReopen(r)
	}
	for n := 0; n < wakeupRacesPerRound && (n == 0 || !m.timeUp.Load()); n++ {
		m.barrier.KeepCoreAwake(&m.timeUp)
		r := m.planWakeupRace(rand, waitSide, s.Op == queuedef.CloseRace)
		r.record = m.env.Picture != nil && n%2 == 0
		if v := m.runAndReopen(r); v != nil {
			return v
		}
	}
	return nil
}

// runAndReopen runs a round, and leaves an open, empty queue for the next.
func (m *queueMachine) runAndReopen(r *round) *machine.Violation {
	defer m.env.Heartbeat()
	v := r.run()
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
