package waiting

import (
	"time"

	"github.com/allocheck/allocheck/internal/base/barrier"
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps that run goroutines against each other: race, burst and close-race.

const (
	mostGoroutines = 8
	mostRounds     = 4096

	// The most rounds of generated steps.
	ordinaryRaceRounds  = 32
	ordinaryBurstRounds = 12

	// How long the goroutines may spin at the barrier, waiting for a second core.
	spinsPerStep  = 1 << 19
	spinsPerRound = 1 << 15
)

// IsRace reports whether op is one of those steps.
func IsRace(op script.Op) bool {
	return op == commondef.Race || op == queuedef.Burst || op == queuedef.CloseRace
}

// RaceFits reports whether the arguments of such a step are within their limits.
func RaceFits(s *script.Step) bool {
	return s.Args[0] >= 2 && s.Args[0] <= mostGoroutines && s.Args[1] >= 1 && s.Args[1] <= mostRounds
}

func ordinaryRounds(op script.Op) uint64 {
	if op == queuedef.Burst {
		return ordinaryBurstRounds
	}
	return ordinaryRaceRounds
}

// RaceVerb returns the verb of such a step.
func RaceVerb(op script.Op) machine.Verb {
	return machine.Verb{Op: op, Weight: 40, Slow: true, Racy: true, Max: machine.Limits{mostGoroutines, ordinaryRounds(op), 1 << 20}}
}

// AimRace chooses argument i of such a step.
func AimRace(op script.Op, i int, c machine.Choice) uint64 {
	switch op.ArgKind(i) {
	case script.Goroutines:
		return [...]uint64{2, 2, 3, 4, 2, 4, 3, mostGoroutines}[c.N%8]
	case script.Rounds:
		return ordinaryRounds(op) - c.N%(ordinaryRounds(op)-1)
	}
	return c.N
}

// timeLimit returns the time after which a step cuts its round short and starts no other. It is more
// than a step needs, unless the target is slow or cores are short: one whose waiters spin might then
// take minutes.
func timeLimit(s *script.Step) time.Duration {
	round := 250 * time.Microsecond
	if s.Op == queuedef.Burst {
		round *= 8
	}
	return 60*time.Millisecond + time.Duration(s.Args[1])*round
}

// Rounds calls round for each round of a step, with the step's random numbers, until one breaks a rule
// or the time is up.
func (c *Clock) Rounds(s script.Step, round func(i int, rand *rng.Rand) *machine.Violation) *machine.Violation {
	work := uint64(workOfRace)
	if s.Op == queuedef.Burst {
		work = workOfBurst
	}
	c.Env.AddWork(work * s.Args[1])
	rand := rng.New(s.Args[2], 0)
	c.Barrier.AddSpins(spinsPerStep)
	defer c.Barrier.LetCoreSleep()
	for i := 0; i < int(s.Args[1]) && (i == 0 || !c.TimeUp.Load()); i++ {
		c.Barrier.AddSpins(spinsPerRound)
		if v := round(i, &rand); v != nil {
			return v
		}
		c.Env.Heartbeat()
	}
	if barrier.HasTwoCores() {
		c.Env.Count(counterParallel, 1)
	}
	if s.Op == queuedef.CloseRace {
		c.Env.Count(counterClosedInRace, 1)
	}
	return nil
}
