package queues

import (
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/model"
)

type event = waiting.Event[call]

// checkHistory looks for an order of a short round's calls that the model agrees with.
func (r *round) checkHistory() *machine.Violation {
	if !r.short {
		return nil
	}
	v, stuck := waiting.CheckHistory(&r.Round, r.informative(r.Events()), fifoModel(*r.model.Clone()))
	if v != nil && !stuck.ok {
		v.Advice = spuriousAdvice
	}
	return v
}

// informative returns the events that say something about the queue's contents: every success, and some
// refusals. A refusal says nothing once Close has begun, nor beside a call that may have claimed a slot and
// then been cancelled, nor, with SpuriousFail, beside any call.
func (r *round) informative(all []event) (kept []event) {
	closeAt := slices.IndexFunc(all, func(e event) bool { return e.Call.closes })
	excuses := slices.DeleteFunc(slices.Clone(all), func(e event) bool { return e.Call.err == nil && !r.p.SpuriousFail })
	for _, e := range all {
		beforeClose := closeAt < 0 || e.End < all[closeAt].Start
		if c := &e.Call; c.ok || !c.closes && c.err == nil && !e.Delayed && beforeClose && !slices.ContainsFunc(excuses, e.Overlaps) {
			kept = append(kept, e)
		}
	}
	return kept
}

type fifo = *model.Queue[uint64]

// fifoModel is model.Queue for porcupine.
func fifoModel(first model.Queue[uint64]) waiting.Model[fifo, call] {
	return waiting.Model[fifo, call]{
		Init: &first,
		Step: func(q fifo, c *call) (fifo, bool) {
			if q = q.Clone(); c.side == in {
				ok, _ := q.TryPush(c.value)
				return q, ok == c.ok
			}
			value, ok, _ := q.TryPop()
			return q, ok == c.ok && (!ok || value == c.value)
		},
		Equal: func(a, b fifo) bool { return slices.Equal(a.Items(), b.Items()) },
		Hash: func(q fifo) (h uint64) {
			for _, value := range q.Items() {
				h = (h + value) * 0x9e3779b97f4a7c15
			}
			return h
		},
	}
}
