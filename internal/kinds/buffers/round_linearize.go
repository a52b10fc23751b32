package buffers

import (
	"github.com/allocheck/allocheck/internal/kinds/buffers/bufferdef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
)

// A call of a sound buffer need not be atomic: a ring that wraps publishes a write in two halves, and the
// room that it saw may have grown since. So porcupine is given each byte as a call of its own, and a
// refusal as one more. The bytes themselves have been checked, which leaves two counts for the model.

// A part is what one such call says.
type part uint8

const (
	putsByte   part = 1 + iota // the byte at its position goes in
	takesByte                  // or comes out
	findsFull                  // there is no room for the bytes up to its position
	findsEmpty                 // the byte at its position has not come
)

type totals struct{ written, read int }

type event = waiting.Event[raceCall]

// checkHistory looks for an order of the round's calls that the model agrees with.
func (r *round) checkHistory() *machine.Violation {
	var parts []event
	for _, e := range r.Events() {
		if e.Lane != r.alone.ID || r.writer == nil { // in a group, that lane has made no preload
			parts = r.m.p.appendParts(parts, e)
		}
	}
	v, _ := waiting.CheckHistory(&r.Round, parts, r.m.p.streamModel(r.preload, r.m.holds))
	return v
}

// appendParts cuts a call into its parts.
func (p *Promises) appendParts(parts []event, e event) []event {
	c := e.Call
	add := func(what part, at int) {
		e.Call.part, e.Call.at = what, at
		parts = append(parts, e)
	}
	for i := range c.moved {
		if writes(c.op) {
			add(putsByte, c.at+i)
		} else {
			add(takesByte, c.at+i)
		}
	}
	switch {
	case e.Delayed:
	case c.moved == 0 && (c.op == bufferdef.Read || c.op == bufferdef.ReadByte):
		add(findsEmpty, c.at)
	case c.moved == c.size || !writes(c.op):
	case p.AllOrNothing && c.op == bufferdef.Write:
		add(findsFull, c.at+c.size)
	default:
		add(findsFull, c.at+c.moved+1)
	}
	return parts
}

// streamModel starts with a preload. A pipe that holds nothing passes its bytes one at a time.
func (p *Promises) streamModel(preload, holds int) waiting.Model[totals, raceCall] {
	return waiting.Model[totals, raceCall]{
		Init: totals{written: preload},
		Step: func(t totals, c *raceCall) (totals, bool) {
			switch c.part {
			case putsByte:
				return totals{t.written + 1, t.read}, c.at == t.written && t.written-t.read < max(p.mostThatFits(holds), 1)
			case takesByte:
				return totals{t.written, t.read + 1}, c.at == t.read && t.read < t.written
			case findsFull:
				return t, c.at-t.read > holds
			}
			return t, t.written <= c.at
		},
		Equal: func(a, b totals) bool { return a == b },
		Hash:  func(t totals) uint64 { return uint64(t.written)<<32 ^ uint64(t.read) },
	}
}
