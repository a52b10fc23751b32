package sched

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
)

// The story of a run is told only where the run is recorded for a report.

type storyState struct {
	call       string // that it is in, or what has started it
	stops      string // how to say that it has stopped at place
	waitsOn    string
	place      machine.Place
	told       bool // where its last turn ended
	toldWait   bool // and that it waits there
	wasStopped bool // in the call in hand
}

const (
	stopsBefore = "stops before"
	stopsInside = "stops halfway through"
	spinsAt     = "spins at"
)

func stopsAt(site uint32) string {
	if site%2 == 1 {
		return stopsInside
	}
	return stopsBefore
}

// locate notes where the caller is, in case its turn ends there.
func (s *Scheduler) locate(t *task, stops, waitsOn string) {
	if s.env.Picture != nil {
		t.stops, t.waitsOn, t.place = stops, waitsOn, caller()
	}
}

// caller returns the innermost place in rewritten code.
func caller() machine.Place {
	var stack [16]uintptr
	for frames := runtime.CallersFrames(stack[:runtime.Callers(2, stack[:])]); ; {
		frame, more := frames.Next()
		if !machine.IsPlumbing(frame.Function, frame.File) || !more {
			return machine.Place{File: frame.File, Line: frame.Line}
		}
	}
}

// origin describes a goroutine that the caller is starting.
func (s *Scheduler) origin() string {
	if s.env.Picture == nil {
		return ""
	}
	return fmt.Sprintf("(started at %v)", caller())
}

func (s *Scheduler) tell(t *task, text string) {
	if s.env.Picture != nil && !s.over {
		s.env.Picture.Tell(machine.Moment{Goroutine: t.number, Text: text})
	}
}

func (s *Scheduler) tellAt(t *task, text string, place machine.Place) {
	s.env.Picture.Tell(machine.Moment{Goroutine: t.number, Text: strings.TrimSpace(t.call + " " + text), Place: place})
}

// onlyTicks reports whether timers have fired again and again while no call returned, which is not worth telling.
func (s *Scheduler) onlyTicks() bool { return s.passes > 2 }

// tellReturn tells of a step of the script only if it has been stopped, since the script shows the rest.
func (s *Scheduler) tellReturn(t *task, result string) {
	if t != s.main {
		s.tell(t, result)
	} else if t.wasStopped {
		s.tell(t, "ends the step "+result)
	}
	t.wasStopped = false
}

// tellStep tells of a step of the script that is made while some call waits.
func (s *Scheduler) tellStep(step string) {
	if slices.ContainsFunc(s.tasks, func(t *task) bool { return t.inCall }) {
		s.tell(s.main, "makes the step "+step)
	}
	s.main.call = "in " + step + ","
}

// tellStop says where the turn of the last task has ended, if that was inside the target.
func (s *Scheduler) tellStop() {
	t := s.last
	if s.env.Picture == nil || s.over || t.told || s.onlyTicks() || s.patient && t.spinning || t == s.main && s.awaited != nil {
		return
	}
	switch t.told, t.toldWait = true, !s.canRun(t); {
	case t.call == "" || t.place.File == "":
	case t.toldWait:
		t.wasStopped = true
		s.tellWait(t)
	default:
		t.wasStopped = true
		s.tellAt(t, t.stops, t.place)
	}
}

func (s *Scheduler) tellWait(t *task) {
	s.tellAt(t, "waits for "+cmp.Or(t.waitsOn, "code that is not instrumented")+" at", t.place)
}

// tellEnd tells of a goroutine that the target has started, or one that has panicked.
func (s *Scheduler) tellEnd(t *task) {
	if t.inCall {
		s.tell(t, t.call+" panics")
	} else if t.call != "" && t != s.main {
		s.tell(t, t.call+" ends")
	}
	t.call = ""
}

func (s *Scheduler) tellChoice(what string, chosen int) {
	if s.env.Picture != nil && !s.onlyTicks() {
		s.tellAt(s.current, fmt.Sprint("takes ", what, " ", chosen, " at"), caller())
	}
}

func (s *Scheduler) tellTime(d time.Duration) {
	if s.env.Picture != nil && !s.onlyTicks() {
		s.tellStop()
		s.env.Picture.Tell(machine.Moment{Goroutine: machine.NoGoroutine, Text: fmt.Sprint(d, " passes")})
	}
}

// tellStuck says where the calls are that will never return.
func (s *Scheduler) tellStuck() {
	if s.env.Picture == nil {
		return
	}
	s.tellStop()
	for _, t := range s.tasks {
		switch {
		case t.call == "" || t.place.File == "" || t == s.main && s.awaited != nil:
		case s.canRun(t):
			s.tellAt(t, "still spins at", t.place)
		case !t.toldWait:
			s.tellWait(t)
		}
	}
}
