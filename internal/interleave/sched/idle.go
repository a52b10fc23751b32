package sched

import (
	"cmp"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
)

// A clock is the run's virtual time. It passes when nobody can run, or when the strategy chooses that.
type clock struct {
	began      time.Time
	deadlines  []time.Time
	timersRace bool
	wakeAt     time.Time // the strategy has chosen to let time pass until then
	delays     int

	// Since a call last began or returned:
	waited     time.Duration
	turnsSpent int // by spinners, and not yet paid for in time
	passes     int
	patient    bool // the spinners have had extra turns

	waitEnd machine.WaitEnd
}

const (
	// timePerTurn turns a step's timeout into turns of a loop, so that no verdict depends on the computer.
	timePerTurn      = time.Microsecond
	patientAllowance = 2048
	// After so many timers, the next ones are late. A poll with a short sleep would otherwise take millions.
	punctualPasses = 1000
)

// nextDeadline returns when the next timer is due, if the strategy may let time pass until then. A run is
// delayed by no more than a step's timeout in all.
func (s *Scheduler) nextDeadline() (none time.Time) {
	if !s.timersRace || len(s.deadlines) == 0 {
		return none
	}
	now := time.Now()
	s.deadlines = slices.DeleteFunc(s.deadlines, func(at time.Time) bool { return !at.After(now) || at.Sub(s.began) >= s.env.Timeout })
	if len(s.deadlines) == 0 {
		return none
	}
	return slices.MinFunc(s.deadlines, time.Time.Compare)
}

func (s *Scheduler) letTimePass() {
	d := time.Until(s.wakeAt)
	s.tellTime(d)
	s.wakeAt, s.interrupted = time.Time{}, true
	s.delays++
	s.progress++
	time.Sleep(d)
}

// idle is for when no task can run, or all that can have spun. It lets time pass and the spinners go on,
// and gives up after a step's timeout. Where there is no timer and no spinner, that takes no real time.
func (s *Scheduler) idle() {
	spinners := false
	for _, t := range s.tasks {
		if s.canRun(t) {
			spinners, t.allowance = true, patientAllowance
		}
	}
	left, before := cmp.Or(s.Patience, s.env.Timeout)-s.waited, time.Now()
	switch {
	case left <= 0:
		s.giveUp(spinners)
		return
	case spinners:
		time.Sleep(time.Duration(s.turnsSpent) * timePerTurn)
		s.turnsSpent, s.patient = 0, true
		s.delays++ // a spinner may be only slow
	case s.awaitArrival(left):
		if s.passes++; s.passes > punctualPasses {
			time.Sleep(s.waited / 64)
		}
		s.tellTime(time.Since(before))
	}
	s.waited += max(time.Since(before), timePerTurn)
	s.progress++
	s.env.Heartbeat()
}

// awaitArrival lets time pass until a task arrives, and reports whether one did within limit.
func (s *Scheduler) awaitArrival(limit time.Duration) bool {
	select {
	case <-s.arrival: // of one that has been taken in
	default:
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-s.arrival:
		return true
	case <-timer.C:
		return false
	}
}

func (s *Scheduler) giveUp(spinners bool) {
	s.Stats.Stuck, s.Stats.Spun = true, spinners
	s.tellStuck()
	if s.waitEnd = machine.Sleeping; spinners {
		s.waitEnd = machine.Spinning
	}
	if s.awaited == nil {
		s.fail(s.waitEnd.Hang("a call that should not wait"))
		return
	}
	s.waited = 0
	s.resume(s.main)
}
