package queues

import (
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// What the parts of a step count for in Env.AddWork.
const (
	workOfCall     = 100
	workOfWaiter   = 800
	workOfParkWait = 4000
	workOfRace     = 1 << 15 // a round
	workOfBurst    = 1 << 18 // a round
)

// The largest arguments of generated steps.
const (
	ordinaryRaceRounds  = 32
	ordinaryBurstRounds = 12
	largestActionArg    = 1024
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
	concurrent := func(op script.Op, weight int, rounds uint64) machine.Verb {
		return machine.Verb{Op: op, Weight: weight, Slow: true, Racy: true, Max: machine.Limits{mostGoroutines, rounds, 1 << 20}}
	}
	verbs := make([]machine.Verb, 0, 16+len(q.Extra))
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
	offer(m.p.Concurrent, concurrent(commondef.Race, 40, ordinaryRaceRounds))
	offer(m.p.Concurrent, concurrent(queuedef.Burst, 40, ordinaryBurstRounds))
	offer(m.p.Concurrent && m.p.CloseDrains, concurrent(queuedef.CloseRace, 40, ordinaryRaceRounds))
	for _, a := range q.Extra {
		v := machine.Verb{Op: commondef.Action, Label: a.Name, Weight: 9, Max: machine.Limits{largestActionArg}, Small: machine.Samples{{0, 1, uint64(m.capacity)}}}
		if a.Resets {
			v.Flow, v.Weight = machine.Clears, 4
		}
		offer(true, v)
	}
	return verbs
}

// Pick chooses a waiter to cancel.
func (m *queueMachine) Pick(_ script.Op, c machine.Choice) script.Name {
	if len(m.waiters) == 0 {
		return 0
	}
	return m.waiters[c.Among(len(m.waiters))].name
}

// Aim chooses an argument.
func (m *queueMachine) Aim(s *script.Step, i int, c machine.Choice) uint64 {
	switch s.Op.ArgKind(i) {
	case script.Value: // of an action
		if c.Aim > machine.AimTop {
			return c.Within(uint64(m.capacity))
		}
		return c.Within(largestActionArg)
	case script.Goroutines:
		return [...]uint64{2, 2, 3, 4, 2, 4, 3, mostGoroutines}[c.N%8]
	case script.Rounds:
		if s.Op == queuedef.Burst {
			return ordinaryBurstRounds - c.N%(ordinaryBurstRounds-1)
		}
		return ordinaryRaceRounds - c.N%(ordinaryRaceRounds-1)
	}
	return c.N
}
