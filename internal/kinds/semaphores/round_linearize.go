package semaphores

import (
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/model"
)

type event = waiting.Event[call]

// checkHistory looks for an order of the round's calls that the model agrees with.
func (r *round) checkHistory() *machine.Violation {
	v, stuck := waiting.CheckHistory(&r.Round, r.m.p.informative(r.Events()), waiting.Model[model.Semaphore, call]{
		Init: r.m.model,
		Step: func(s model.Semaphore, c *call) (model.Semaphore, bool) {
			if c.method == release {
				s.Release(c.n)
				return s, true
			}
			ok := s.TryAcquire(c.n)
			return s, ok == c.ok
		},
		Equal: func(a, b model.Semaphore) bool { return a == b },
		Hash:  func(s model.Semaphore) uint64 { return uint64(s.Held()) },
	})
	if v != nil && !stuck.ok {
		v.Advice = fairAdvice + " " + spuriousAdvice
	}
	return v
}

// informative returns the events that say something about what is held: every success, and some refusals.
// A refusal says nothing beside an Acquire that may have been served and then cancelled, nor under Fair
// beside any Acquire, nor under SpuriousFail beside any call.
func (p *Promises) informative(all []event) (kept []event) {
	excuses := slices.DeleteFunc(slices.Clone(all), func(e event) bool {
		return e.Call.err == nil && !p.SpuriousFail && (!p.Fair || e.Call.method != acquire)
	})
	for _, e := range all {
		if e.Call.ok || e.Call.err == nil && !e.Delayed && !slices.ContainsFunc(excuses, e.Overlaps) {
			kept = append(kept, e)
		}
	}
	return kept
}
