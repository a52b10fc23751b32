package waiting

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/machine"
)

// A history is the scripted calls of a run, kept only for a report. Calls that do not wait are shown as
// goroutine 0, and each waiter gets the lowest number that no other waiter has.
type history struct {
	calls []machine.Call
	clock int64
	begun int // calls up to the last that was drawn or counted
}

func (h *history) tick() int64 {
	h.clock++
	return h.clock
}

func (s *Calls[C]) drawStart(c C, waits bool) {
	h, goroutine := &s.history, 0
	index := c.AsWaiter().index
	if index > h.begun {
		s.Draw(fmt.Sprintf("(calls in a loop: %d)", index-h.begun))
	}
	h.begun = max(h.begun, index+1)
	if waits {
		hasNumber := func(w C) bool {
			drawn := w.AsWaiter().drawn
			return drawn > 0 && h.calls[drawn-1].Goroutine == goroutine
		}
		for goroutine = 1; slices.ContainsFunc(s.Waiting, hasNumber); {
			goroutine++
		}
	}
	c.AsWaiter().drawn = len(h.calls) + 1
	h.calls = append(h.calls, machine.Call{Goroutine: goroutine, Start: h.tick(), End: -1, Text: c.Request()})
}

// drawn returns a call's entry in the history. A waiter that a loop has left gets one now.
func (s *Calls[C]) drawn(c C) *machine.Call {
	if c.AsWaiter().drawn == 0 {
		s.drawStart(c, true)
	}
	return &s.history.calls[c.AsWaiter().drawn-1]
}

// drawEnd may be called without a picture, for a waiter that returns during a loop.
func (s *Calls[C]) drawEnd(c C) {
	drawn := s.drawn(c)
	drawn.End, drawn.Text = s.history.tick(), c.String()
	if w := c.AsWaiter(); w.Parked && w.Cancelled && c.Failed() && s.clock.Env.Picture != nil {
		s.clock.Env.Picture.GiveUp(w.Name)
	}
}

// Draw adds a call that has no result, such as Close, to the history.
func (s *Calls[C]) Draw(text string) {
	if h := &s.history; s.clock.Env.Picture != nil {
		h.calls = append(h.calls, machine.Call{Start: h.tick(), End: h.tick(), Text: text})
	}
}

// drawStep notes what came of a step, and shows the history if the step broke a rule.
func (s *Calls[C]) drawStep(v *machine.Violation) {
	var notes []string
	for _, c := range s.Returned {
		if w := c.AsWaiter(); w.Parked && w.Name != 0 {
			notes = append(notes, w.Name.String()+": "+c.String())
		} else {
			notes = append(notes, c.String())
		}
	}
	if n := len(s.Waiting); n > 0 && !s.Waiting[n-1].AsWaiter().Parked {
		notes = append(notes, s.Waiting[n-1].Request()+" waits")
	}
	s.clock.Env.Picture.Note(strings.Join(notes, "; "))
	s.ShowHistory(v)
}

// ShowHistory puts the calls so far in the picture if v is not nil, and returns v. Settle does so itself.
func (s *Calls[C]) ShowHistory(v *machine.Violation) *machine.Violation {
	if picture := s.clock.Env.Picture; picture != nil && v != nil {
		picture.History(slices.Clone(s.history.calls))
	}
	return v
}
