package semaphores

import (
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/collector"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/semaphores/semaphoredef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// fields names what brings each step into a description.
var fields = map[script.Op]string{
	semaphoredef.TryAcquire: "TryAcquire", semaphoredef.Acquire: "Acquire", semaphoredef.AcquireCancelled: "Acquire",
	semaphoredef.Release: "Release", semaphoredef.ReleaseAnd: "Acquire", queuedef.Cancel: "Acquire", queuedef.CancelAnd: "Acquire",
	commondef.Validate: "Validate",
}

// Verbs lists the steps that this instance has.
func (m *semaphoreMachine) Verbs() []machine.Verb {
	sem, most := &m.semaphore, uint64(m.largest(semaphoredef.Acquire))
	waits, cancels := sem.Acquire != nil, sem.Acquire != nil && !m.p.NoCancel
	limits, small := machine.Limits{most}, machine.Samples{slices.Compact([]uint64{1, min(2, most), most})}
	verbs := make([]machine.Verb, 0, 11+len(sem.Extra))
	offer := func(has bool, v machine.Verb) {
		if has {
			verbs = append(verbs, v)
		}
	}
	offer(sem.TryAcquire != nil, machine.Verb{Op: semaphoredef.TryAcquire, Flow: machine.Fills, Weight: 70, Max: limits, Small: small})
	offer(waits, machine.Verb{Op: semaphoredef.Acquire, Flow: machine.Fills, Weight: 100, Flaky: true, Max: limits, Small: small})
	offer(true, machine.Verb{Op: semaphoredef.Release, Flow: machine.Drains, Weight: 100})
	offer(cancels, machine.Verb{Op: semaphoredef.AcquireCancelled, Weight: 15, Max: limits, Small: small})
	offer(waits, machine.Verb{Op: semaphoredef.ReleaseAnd, Weight: 40, Flaky: true})
	offer(cancels, machine.Verb{Op: queuedef.Cancel, Weight: 50})
	offer(cancels, machine.Verb{Op: queuedef.CancelAnd, Weight: 40, Flaky: true})
	offer(sem.Validate != nil, machine.Verb{Op: commondef.Validate, Weight: 9})
	verbs = append(verbs, waiting.RaceVerb(commondef.Race), waiting.RaceVerb(queuedef.Burst))
	return collector.AppendVerb(action.AppendVerbs(verbs, sem.Extra, uint64(m.model.Capacity)), m.env)
}

// Pick chooses a waiter to cancel, or a grant to release.
func (m *semaphoreMachine) Pick(op script.Op, c machine.Choice) script.Name {
	if op == queuedef.Cancel || op == queuedef.CancelAnd {
		return m.calls.Pick(c)
	}
	if len(m.grants) == 0 {
		return 0
	}
	return m.grants[c.Among(len(m.grants))].name
}

// Aim chooses an argument.
func (m *semaphoreMachine) Aim(s *script.Step, i int, c machine.Choice) uint64 {
	switch {
	case s.Op == commondef.Action:
		return action.Aim(action.Find(m.semaphore.Extra, s.Label), c, uint64(m.model.Capacity))
	case waiting.IsRace(s.Op):
		return waiting.AimRace(s.Op, i, c)
	}
	n := c.Shaped(uint64(m.largest(semaphoredef.Acquire)))
	switch c.Aim {
	case machine.AimTop: // where a sum with what is held overflows
		n = uint64(m.maxWeight - min(int64(c.N%2)*m.model.Held(), m.maxWeight))
	case machine.AimGap, machine.AimWidest, machine.AimRest, machine.AimHalfRefused:
		n = uint64(m.model.Free())
	case machine.AimRecent:
		n = uint64(m.recent)
	case machine.AimOwn:
		n = uint64(m.model.Held())
	}
	return max(c.Nudged(n, uint64(m.largest(s.Op))), 1)
}
