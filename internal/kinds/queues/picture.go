package queues

import (
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A picture is the history of the scripted calls, kept only for a report. The script's own calls
// are in lane 0, and each waiter takes the first lane that is free.
type picture struct {
	calls []machine.Call // scripted.drawn is an index here
	clock int64
}

func (p *picture) tick() int64 {
	p.clock++
	return p.clock
}

func (m *queueMachine) drawStart(c *scripted) {
	if m.env.Picture == nil {
		return
	}
	p, lane := &m.picture, 0
	if c.cancel != nil && !m.needNotWaitNow(c) {
		for lane = 1; slices.ContainsFunc(m.waiters, func(w *scripted) bool { return w != c && p.calls[w.drawn].Goroutine == lane }); {
			lane++
		}
	}
	c.drawn = len(p.calls)
	p.calls = append(p.calls, machine.Call{Goroutine: lane, Start: p.tick(), End: -1, Text: c.request()})
}

func (m *queueMachine) needNotWaitNow(c *scripted) bool {
	return c.cancelled || m.closed || m.admits(c.side, m.model.Len())
}

func (m *queueMachine) drawEnd(c *scripted) {
	if p := &m.picture; m.env.Picture != nil {
		p.calls[c.drawn].End, p.calls[c.drawn].Text = p.tick(), c.String()
	}
}

// drawEvent draws a step that cancels or closes.
func (m *queueMachine) drawEvent(op script.Op, name script.Name) {
	if p := &m.picture; m.env.Picture != nil {
		text := "Close"
		if op != commondef.Close {
			text = "cancel " + m.waiter(name).request()
		}
		p.calls = append(p.calls, machine.Call{Start: p.tick(), End: p.tick(), Text: text})
	}
}

// blame marks the call that broke a rule.
func (m *queueMachine) blame(c *scripted, v *machine.Violation) *machine.Violation {
	if m.env.Picture != nil {
		m.picture.calls[c.drawn].Blamed = true
	}
	return v
}

// drawStep notes what came of a step, and shows the history if the step broke a rule.
func (m *queueMachine) drawStep(v *machine.Violation) {
	if m.env.Picture == nil {
		return
	}
	var notes []string
	for _, c := range m.made {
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
		m.env.Picture.History(slices.Clone(m.picture.calls))
	}
}
