package sched

import (
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
)

// The methods of machine.Scheduler and run.Scheduler, which say what each is for.

// Go starts f as a task.
func (s *Scheduler) Go(number int, f func()) {
	s.enter()
	id := number
	if number <= 0 || slices.ContainsFunc(s.tasks, func(t *task) bool { return t.id == number }) {
		s.lastID++
		id = s.lastID
	}
	if number < 0 {
		number = id
	}
	s.start(id, number, f)
}

// Yield is a point at which the caller may be stopped.
func (s *Scheduler) Yield() {
	if t := s.enter(); !s.over {
		s.mayStop(t)
		t.fresh = true
	}
}

// Begin notes that the caller is about to call the target.
func (s *Scheduler) Begin(call string) {
	t := s.enter()
	t.call, t.inCall = call, t != s.main
	if t == s.main && call != "" {
		s.tellStep(call)
	}
	s.noteEvent(t)
}

// End notes that the call has returned.
func (s *Scheduler) End(result string) {
	t := s.enter()
	s.tellReturn(t, result)
	t.call, t.inCall, t.fresh = "", false, false
	s.noteEvent(t)
}

// Settle waits until nobody else can run without time passing.
func (s *Scheduler) Settle(unless func() bool) (asleep bool) {
	s.settling = true
	s.await(unless)
	s.settling = false
	return !slices.ContainsFunc(s.tasks, func(t *task) bool { return t != s.main && s.canRun(t) })
}

// Await waits until ready holds, or it is plain that it never will.
func (s *Scheduler) Await(ready func() bool) machine.WaitEnd {
	s.waitEnd = machine.Arrived
	s.await(ready)
	return s.waitEnd
}

func (s *Scheduler) await(ready func() bool) {
	t := s.enter()
	if s.over {
		s.Exit()
	}
	s.awaited = ready
	s.pause(t)
	s.awaited = nil
}

// Delays counts the times that time has passed while some task could run.
func (s *Scheduler) Delays() int { return s.delays }

// InSteps notes whether the run is in the script's own steps.
func (s *Scheduler) InSteps(is bool) { s.inSteps = is }

// LetTimersRace makes it one of the choices, or no longer, to let time pass.
func (s *Scheduler) LetTimersRace(on bool) { s.timersRace = on }
