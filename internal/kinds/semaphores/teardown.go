package semaphores

import (
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/semaphores/semaphoredef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A teardownStage is how far teardown has come.
type teardownStage uint8

const (
	stageRelease teardownStage = iota
	stageFill
	stageOneMore
	stageReleaseAgain
	stageValidate
	stageClose
)

// mostPieces is the most acquires that are made to fill a semaphore.
const mostPieces = 64

// canFill reports whether a few acquires take the whole capacity.
func (m *semaphoreMachine) canFill() bool { return m.model.Capacity/mostPieces < m.maxWeight }

// Audit makes the steps that are still deferred when the script ends.
func (m *semaphoreMachine) Audit() *machine.Violation {
	if len(m.deferred) == 0 {
		return nil
	}
	var v *machine.Violation
	if failed := m.clock.Run(func() { m.makeDeferred(); v = m.calls.Settle() }); failed != nil {
		return failed
	}
	return v
}

// NextTeardownStep releases all, which serves the waiters. It then asks for the whole capacity and one more,
// which shows any amount that the run has lost or gained, and releases, validates and closes.
func (m *semaphoreMachine) NextTeardownStep() (script.Step, bool) {
	sure, unsure := semaphoredef.TryAcquire, semaphoredef.TryAcquire
	if m.semaphore.TryAcquire == nil {
		sure, unsure = semaphoredef.Acquire, semaphoredef.AcquireCancelled
	}
	for !m.finished {
		var s script.Step
		switch m.teardown {
		case stageRelease, stageReleaseAgain:
			if len(m.grants) > 0 {
				return script.Step{Op: semaphoredef.Release, Name: m.grants[0].name}, true
			}
		case stageFill:
			if m.canFill() && m.model.Free() > 0 {
				return script.Step{Op: sure, Args: machine.Limits{uint64(min(m.model.Free(), m.maxWeight))}}, true
			}
		case stageOneMore:
			s = script.Step{Op: unsure, Args: machine.Limits{1}}
		case stageValidate:
			s.Op = commondef.Validate
		case stageClose:
			return script.Step{Op: commondef.Close}, true
		}
		if m.teardown++; m.allows(&s) {
			return s, true
		}
	}
	m.clock.End()
	return script.Step{}, false
}

// TeardownSteps estimates the steps of NextTeardownStep.
func (m *semaphoreMachine) TeardownSteps() int {
	const checks = 3
	return len(m.grants) + len(m.calls.Waiting) + 2*int(min(m.model.Capacity/m.maxWeight, mostPieces)) + checks
}

// Abort gets the waiters to return if it can, and closes the semaphore.
func (m *semaphoreMachine) Abort() {
	defer m.clock.End()
	m.clock.Run(func() {
		m.calls.Abort(m.p.NoCancel, func(w *scriptedCall) { m.unblock(w.n) })
		if !m.finished {
			action.Close(m.env, m.semaphore.Close)
		}
	})
}

// unblock offers an amount to an Acquire that cannot be cancelled.
func (m *semaphoreMachine) unblock(n int64) {
	release := m.semaphore.Release
	waiting.Offer(func() { release(n) })
}
