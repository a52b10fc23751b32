package waiting

import (
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
)

// A Model is a kind's model as porcupine needs it: S is its state, and C a call with its result.
type Model[S, C any] struct {
	Init S
	// Step returns the state after a call, and whether the call may have had its result. It must not change s.
	Step  func(s S, c *C) (S, bool)
	Equal func(a, b S) bool
	Hash  func(s S) uint64
}

// searchLimit is porcupine's timeout. It is counted in calls tried on the model, so that neither load nor
// a virtual clock changes it.
const searchLimit = 20_000

// CheckHistory looks for an order of a round's calls that the model agrees with. If there is none, it
// returns the violation and the call at fault.
func CheckHistory[S, C any](r *Round[C], history []Event[C], m Model[S, C]) (*machine.Violation, *C) {
	switch result, stuck := Linearize(history, m, searchLimit); result {
	case porcupine.Ok:
		r.Clock.Env.Count(counterLinearized, 1)
	case porcupine.Unknown:
		r.Clock.Env.Count(counterUnknown, 1)
	case porcupine.Illegal:
		r.blamedEnd = stuck.End
		calls := len(slices.CompactFunc(slices.Clone(history), func(a, b Event[C]) bool { return a.End == b.End })) // a call may have several events
		return queuedef.RuleLinearizable.Broke("no order of %d calls, some of which overlap, explains %s in goroutine %d", calls, r.Spell(&stuck.Call, true), stuck.Lane), &stuck.Call
	}
	return nil, nil
}

// Linearize checks a history, trying at most limit calls on the model. If it is illegal, the event
// returned is the first to end of those that the longest explanation leaves out.
func Linearize[S, C any](history []Event[C], m Model[S, C], limit int) (porcupine.CheckResult, Event[C]) {
	ops := make([]porcupine.Operation, len(history))
	for i := range history {
		e := &history[i]
		ops[i] = porcupine.Operation{ClientId: e.Lane, Input: &e.Call, Call: e.Start, Return: e.End}
	}
	left := limit
	limited := m.limited(&left)
	switch {
	case porcupine.CheckOperations(limited, ops):
		return porcupine.Ok, Event[C]{}
	case left < 0:
		return porcupine.Unknown, Event[C]{}
	}
	left = limit
	_, info := porcupine.CheckOperationsVerbose(limited, ops, 0)
	var explained []int
	for _, partial := range info.PartialLinearizations()[0] {
		if len(partial) > len(explained) {
			explained = partial
		}
	}
	stuck := -1
	for i := range history {
		if !slices.Contains(explained, i) && (stuck < 0 || history[i].End < history[stuck].End) {
			stuck = i
		}
	}
	return porcupine.Illegal, history[stuck]
}

// limited returns the model for porcupine, which uses any. Once it has used up *left it agrees with
// nothing, which ends the search.
func (m Model[S, C]) limited(left *int) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return m.Init },
		Step: func(state, call, _ any) (bool, any) {
			if *left--; *left < 0 {
				return false, nil
			}
			next, legal := m.Step(state.(S), call.(*C))
			return legal, next
		},
		Equal: func(a, b any) bool { return m.Equal(a.(S), b.(S)) },
		Hash:  func(state any) uint64 { return m.Hash(state.(S)) },
	}
}
