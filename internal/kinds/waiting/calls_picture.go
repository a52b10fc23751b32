package waiting

import (
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/machine"
)

// A history is the scripted calls of a run, kept only for a report. Calls that do not wait are shown as
// goroutine 0, and each waiter gets the lowest number that no other waiter has.
type history struct {
	calls []machine.Call
	clock int64
}

func (h *history) tick() int64 {
	h.clock++
	return h.clock
}

func (s *Calls[C]) drawStart(c C, waits bool) {
	h, goroutine := &s.history, 0
	if waits {
		hasNumber := func(w C) bool { return h.calls[w.AsWaiter().drawn].Goroutine == goroutine }
		for goroutine = 1; slices.ContainsFunc(s.Waiting, hasNumber); {
			goroutine++
		}
	}
	c.AsWaiter().drawn = len(h.calls)
	h.calls = append(h.calls, machine.Call{Goroutine: goroutine, Start: h.tick(), End: -1, Text: c.Request()})
}

func (s *Calls[C]) drawEnd(c C) {
	drawn := &s.history.calls[c.AsWaiter().drawn]
	drawn.End, drawn.Text = s.history.tick(), c.String()
	if w := c.AsWaiter(); w.Parked && w.Cancelled && c.Failed() {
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
