package sched

import (
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

// The methods of hook.Scheduler, which says what each is for.

// Enter waits for the caller's turn.
func (s *Scheduler) Enter() bool {
	t := s.enter()
	if t != nil {
		t.ends = nil
	}
	return t != nil
}

// Access is a point at which the caller may be stopped.
func (s *Scheduler) Access(site uint32) {
	t := s.enter()
	if t == nil || s.over || t.pinned > 0 {
		return
	}
	s.Stats.Hooked = s.Stats.Hooked || t != s.main
	if len(s.tasks) == 1 && !s.unsettled && !s.timersRace || !s.visit(t, site) {
		t.fresh = false
		return
	}
	s.locate(t, stopsAt(site), "")
	s.mayStop(t)
}

func (s *Scheduler) mayStop(t *task) {
	if !t.fresh {
		t.midway = true
		s.pause(t)
		t.midway = false
	}
	t.fresh = false
}

// Wait is a point at which the caller is stopped until ready holds.
func (s *Scheduler) Wait(what string, ready func() bool) {
	t := s.current
	s.Stats.Hooked = s.Stats.Hooked || t != s.main
	mustWait := ready != nil && !ready()
	if s.over && mustWait {
		s.Exit()
	}
	if s.over || !mustWait && (t.spinning || t.pinned > 0) {
		return
	}
	s.locate(t, stopsBefore, what)
	t.ready, t.fresh = ready, t.fresh && !mustWait
	s.mayStop(t)
	t.ready = nil
}

// Block notes what the caller is about to wait for.
func (s *Scheduler) Block(what string, ends []uintptr) <-chan struct{} {
	t := s.current
	if s.over {
		s.Exit()
	}
	s.locate(t, stopsBefore, what)
	t.ends = ends
	return t.wake
}

// Blocked reports whether a task waits at that end of a channel.
func (s *Scheduler) Blocked(end uintptr) bool {
	return slices.ContainsFunc(s.tasks, func(t *task) bool { return slices.Contains(t.ends, end) })
}

// Choose has the strategy choose.
func (s *Scheduler) Choose(what string, options []int) int {
	if s.over || s.current.spinning {
		s.rotation++ // no option may be passed over for ever
		return options[s.rotation%len(options)]
	}
	chosen := s.choose(AmongCases, options)
	if s.Reached != nil && len(options) > 1 {
		s.Reached(uint32(chosen)) // which stands for a site
	}
	if chosen != options[0] {
		s.tellChoice(what, chosen)
	}
	return chosen
}

// An announcement is a goroutine that will start, or a timer's function, which may start many.
type announcement struct{ met bool }

// Expect gives a goroutine its place in the order, since several may start at once.
func (s *Scheduler) Expect() func(func()) {
	s.announced++
	s.expected++
	s.unsettled = true
	order, announced, origin := s.announced, new(announcement), s.origin()
	return func(work func()) {
		t := newTask()
		t.order, t.announcement, t.call = order, announced, origin
		defer s.leave(t)
		s.arrive(t)
		var v *machine.Violation
		defer func() {
			if v != nil && !v.EndedGoroutine() && s.Enter() {
				v.Message = "in a goroutine that the target started: " + v.Message
				s.fail(v)
			}
		}()
		run.Catch(&v, true, work)
	}
}

// Deadline notes when a timer is due.
func (s *Scheduler) Deadline(at time.Time) {
	s.unsettled = true // it may be due already
	s.Stats.LateTimers = s.Stats.LateTimers || at.Sub(s.began) >= s.env.Timeout
	s.deadlines = append(s.deadlines, at)
}

// Pin keeps the caller from being stopped, or ends that.
func (s *Scheduler) Pin(n int) { s.current.pinned += n }

// AtEnd has f called after the run.
func (s *Scheduler) AtEnd(f func()) { s.atEnd = append(s.atEnd, f) }
