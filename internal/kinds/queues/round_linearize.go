package queues

import (
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/model"
)

// checkHistory looks for an order of a short round's calls that the model agrees with.
func (r *round) checkHistory() *machine.Violation {
	if !r.short {
		return nil
	}
	history := r.informative(r.events())
	switch result, stuck := linearize(history, r.holds, searchLimit); result {
	case porcupine.Ok:
		r.env.Count(counterLinearized, 1)
	case porcupine.Unknown:
		r.env.Count(counterUnknown, 1)
	case porcupine.Illegal:
		r.blamedEnd = stuck.end
		v := queuedef.RuleLinearizable.Broke("no order of %d calls, some of which overlap, explains %s in goroutine %d", len(history), stuck.String(), stuck.worker)
		if !stuck.ok {
			v.Advice = spuriousAdvice
		}
		return v
	}
	return nil
}

// informative returns the events that say something about the queue's contents: every success, and some
// refusals. A refusal says nothing once Close has begun, nor beside a call that may have claimed a slot and
// then been cancelled, nor, with SpuriousFail, beside any call.
func (r *round) informative(all []event) (kept []event) {
	closeAt := slices.IndexFunc(all, func(e event) bool { return e.closes })
	excuses := slices.DeleteFunc(slices.Clone(all), func(e event) bool { return e.err == nil && !r.p.SpuriousFail })
	for _, e := range all {
		beforeClose := closeAt < 0 || e.end < all[closeAt].start
		if e.ok || !e.closes && e.err == nil && beforeClose && !slices.ContainsFunc(excuses, e.overlaps) {
			kept = append(kept, e)
		}
	}
	return kept
}

// searchLimit is porcupine's timeout. It is counted in calls tried on the model, so that neither load nor
// a virtual clock changes it.
const searchLimit = 20_000

// linearize checks a history that starts on an empty queue. If it is illegal, the event returned is
// the first to end of those that the longest explanation leaves out.
func linearize(history []event, holds, limit int) (porcupine.CheckResult, event) {
	ops := make([]porcupine.Operation, len(history))
	for i := range history {
		e := &history[i]
		ops[i] = porcupine.Operation{ClientId: e.worker, Input: e, Call: e.start, Return: e.end}
	}
	left := limit
	fifo := fifoModel(holds, &left)
	switch {
	case porcupine.CheckOperations(fifo, ops):
		return porcupine.Ok, event{}
	case left < 0:
		return porcupine.Unknown, event{}
	}
	left = limit
	_, info := porcupine.CheckOperationsVerbose(fifo, ops, 0)
	var explained []int
	for _, partial := range info.PartialLinearizations()[0] {
		if len(partial) > len(explained) {
			explained = partial
		}
	}
	stuck := -1
	for i := range history {
		if !slices.Contains(explained, i) && (stuck < 0 || history[i].end < history[stuck].end) {
			stuck = i
		}
	}
	return porcupine.Illegal, history[stuck]
}

// fifoModel is model.Queue for porcupine. Once it has used up *left it agrees with nothing, which
// ends the search. It uses any because porcupine does.
func fifoModel(holds int, left *int) porcupine.Model {
	type fifo = *model.Queue[uint64]
	return porcupine.Model{
		Init: func() any { return &model.Queue[uint64]{Capacity: holds} },
		Step: func(state, input, _ any) (bool, any) {
			if *left--; *left < 0 {
				return false, nil
			}
			q, e := state.(fifo).Clone(), input.(*event)
			if e.side == in {
				ok, _ := q.TryPush(e.value)
				return ok == e.ok, q
			}
			value, ok, _ := q.TryPop()
			return ok == e.ok && (!ok || value == e.value), q
		},
		Equal: func(a, b any) bool { return slices.Equal(a.(fifo).Items(), b.(fifo).Items()) },
		Hash: func(state any) (h uint64) {
			for _, value := range state.(fifo).Items() {
				h = (h + value) * 0x9e3779b97f4a7c15
			}
			return h
		},
	}
}
