package queues

import (
	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
)

// The marks.
const (
	markPushed = iota
	markFull
	markMostItems
	markLaps
	markWoken
	markCancelled
	markClosedOn
	markRaced
	markLinearized
	markUnknown
	numMarks
)

func (p *Promises) marks() []engine.Mark {
	when := func(promised bool, never string) string {
		if promised {
			return never
		}
		return ""
	}
	marks := [numMarks]engine.Mark{
		markPushed:     {Name: "items pushed"},
		markFull:       {Name: "times full", Never: when(!p.Unbounded, "a full queue")},
		markMostItems:  {Name: "most items", Peak: true},
		markLaps:       {Name: "most times round", Peak: true, Never: "wrapping round"},
		markWoken:      {Name: "waiters woken", Never: when(p.Concurrent, "waking a waiter")},
		markCancelled:  {Name: "waiters cancelled", Never: when(p.Concurrent && !p.NoCancel, "cancelling a waiter")},
		markClosedOn:   {Name: "waiters woken by Close", Never: when(p.Concurrent && p.CloseDrains, "closing on a waiter")},
		markRaced:      {Name: "items passed between racing goroutines", Never: when(p.Concurrent, "the promise Concurrent")},
		markLinearized: {Name: "histories shown linearizable"},
		markUnknown:    {Name: "histories left unknown (the check timed out)"},
	}
	return marks[:]
}

// The work that steps book, in the engine's units.
const (
	workOfCall   = 100
	workOfWaiter = 800
	workOfRest   = 4000
	workOfRace   = 1 << 15 // a round
	workOfBurst  = 1 << 18 // a round
)

const (
	ordinaryRaceRounds  = 32
	ordinaryBurstRounds = 12
	largestActionArg    = 1024
)

type (
	limits  = [script.MaxArgs]uint64
	samples = [script.MaxArgs][]uint64
)

// Verbs lists the steps that this instance has.
func (m *machine) Verbs() []engine.Verb {
	q := &m.queue
	waits := m.p.Concurrent && (q.canBlock(in) || q.canBlock(out))
	cancels := !m.p.NoCancel
	crowd := func(op script.Op, weight int, rounds uint64) engine.Verb {
		return engine.Verb{Op: op, Weight: weight, Costly: true, Max: limits{mostGoroutines, rounds, 1 << 20}}
	}
	verbs := make([]engine.Verb, 0, 16+len(q.Extra))
	offer := func(has bool, v engine.Verb) {
		if has {
			verbs = append(verbs, v)
		}
	}
	offer(q.canTry(in), engine.Verb{Op: script.TryPush, Flow: engine.Fills, Weight: 100})
	offer(q.canTry(out), engine.Verb{Op: script.TryPop, Flow: engine.Drains, Weight: 100})
	offer(q.canBlock(in), engine.Verb{Op: script.Push, Flow: engine.Fills, Weight: 100, Chancy: waits})
	offer(q.canBlock(out), engine.Verb{Op: script.Pop, Flow: engine.Drains, Weight: 100, Chancy: waits})
	offer(q.canBlock(in) && cancels, engine.Verb{Op: script.PushCancelled, Weight: 12})
	offer(q.canBlock(out) && cancels, engine.Verb{Op: script.PopCancelled, Weight: 12})
	offer(waits, engine.Verb{Op: script.PushAnd, Weight: 60, Chancy: true})
	offer(waits, engine.Verb{Op: script.PopAnd, Weight: 60, Chancy: true})
	offer(waits && cancels, engine.Verb{Op: script.Cancel, Weight: 50})
	offer(waits && cancels, engine.Verb{Op: script.CancelAnd, Weight: 40, Chancy: true})
	offer(q.Len != nil, engine.Verb{Op: script.Len, Weight: 25})
	offer(q.Validate != nil, engine.Verb{Op: script.Validate, Weight: 9})
	offer(m.p.CloseDrains, engine.Verb{Op: script.Close, Weight: 4})
	offer(m.p.Concurrent, crowd(script.Race, 40, ordinaryRaceRounds))
	offer(m.p.Concurrent, crowd(script.Burst, 40, ordinaryBurstRounds))
	offer(m.p.Concurrent && m.p.CloseDrains, crowd(script.CloseRace, 40, ordinaryRaceRounds))
	for _, a := range q.Extra {
		v := engine.Verb{Op: script.Action, Label: a.Name, Weight: 9, Max: limits{largestActionArg}, Small: samples{{0, 1, uint64(m.capacity)}}}
		if a.Resets {
			v.Flow, v.Weight = engine.Clears, 4
		}
		offer(true, v)
	}
	return verbs
}

// Pick chooses a waiter to cancel.
func (m *machine) Pick(_ script.Op, c engine.Choice) script.Name {
	if len(m.waiters) == 0 {
		return 0
	}
	return m.waiters[c.Among(len(m.waiters))].name
}

// Aim chooses an argument.
func (m *machine) Aim(s *script.Step, i int, c engine.Choice) uint64 {
	switch {
	case s.Op == script.Action && c.Aim > engine.AimTop:
		return c.Within(uint64(m.capacity))
	case s.Op == script.Action:
		return c.Within(largestActionArg)
	case i == 0:
		return [...]uint64{2, 2, 3, 4, 2, 4, 3, mostGoroutines}[c.N%8]
	case i == 1 && s.Op == script.Burst:
		return ordinaryBurstRounds - c.N%(ordinaryBurstRounds-1)
	case i == 1:
		return ordinaryRaceRounds - c.N%(ordinaryRaceRounds-1)
	}
	return c.N
}
