package queues

import (
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A scriptHistory is the scripted calls of a run, kept only for a report. Calls that do not wait are
// shown as goroutine 0, and each waiter gets the lowest number that no other waiter has.
type scriptHistory struct {
	calls []machine.Call
	clock int64
}

func (h *scriptHistory) tick() int64 {
	h.clock++
	return h.clock
}

func (m *queueMachine) drawStart(c *scriptedCall) {
	if m.env.Picture == nil {
		return
	}
	h, goroutine := &m.history, 0
	if c.cancel != nil && !m.returnsAtOnce(c) {
		hasNumber := func(w *scriptedCall) bool { return w != c && h.calls[w.historyIndex].Goroutine == goroutine }
		for goroutine = 1; slices.ContainsFunc(m.waiters, hasNumber); {
			goroutine++
		}
	}
	c.historyIndex = len(h.calls)
	h.calls = append(h.calls, machine.Call{Goroutine: goroutine, Start: h.tick(), End: -1, Text: c.request()})
}

// returnsAtOnce reports whether a blocking call that starts now has no reason to wait.
func (m *queueMachine) returnsAtOnce(c *scriptedCall) bool {
	return c.cancelled || m.closed || m.canProceed(c.side, m.model.Len())
}

func (m *queueMachine) drawEnd(c *scriptedCall) {
	if h := &m.history; m.env.Picture != nil {
		h.calls[c.historyIndex].End, h.calls[c.historyIndex].Text = h.tick(), c.String()
	}
}

// drawCancelOrClose adds a step that cancels or closes to the history.
func (m *queueMachine) drawCancelOrClose(op script.Op, name script.Name) {
	if h := &m.history; m.env.Picture != nil {
		text := "Close"
		if op != commondef.Close {
			text = "cancel " + m.waiter(name).request()
		}
		h.calls = append(h.calls, machine.Call{Start: h.tick(), End: h.tick(), Text: text})
	}
}

// blame flags the call that broke a rule in the history, and returns v.
func (m *queueMachine) blame(c *scriptedCall, v *machine.Violation) *machine.Violation {
	if m.env.Picture != nil {
		m.history.calls[c.historyIndex].Blamed = true
	}
	return v
}

// drawStep notes what came of a step, and shows the history if the step broke a rule.
func (m *queueMachine) drawStep(v *machine.Violation) {
	if m.env.Picture == nil {
		return
	}
	var notes []string
	for _, c := range m.stepCalls {
		if c.parked {
			notes = append(notes, c.name.String()+": "+c.String())
		} else {
			notes = append(notes, c.String())
		}
	}
	if n := len(m.waiters); n > 0 && !m.waiters[n-1].parked {
		notes = append(notes, m.waiters[n-1].request()+" waits")
	}
	m.env.Picture.Note(strings.Join(notes, "; "))
	if v != nil {
		m.env.Picture.History(slices.Clone(m.history.calls))
	}
}
