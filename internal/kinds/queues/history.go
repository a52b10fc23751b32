package queues

import (
	"cmp"
	"slices"
	"sync"

	"github.com/anishathalye/porcupine"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/model"
)

// An event is a call in a history.
type event struct {
	call
	lane       int
	start, end int64 // end is -1 until it returns
	closes     bool  // it is Close, and not a push or a pop
	blamed     bool
}

func (e *event) overlaps(other event) bool {
	return e.lane != other.lane && e.start < other.end && other.start < e.end
}

// A log is one worker's events. It has a lock so that those of a worker that is stuck can be drawn.
//
// Ends are even and each is later than any before it. A start is the odd time after the last end,
// so that two calls in a row write to the shared clock once, and can fit in a narrow window.
type log struct {
	mu     sync.Mutex
	events []event
}

// begin records that a call starts, or with nil that Close does.
func (l *log) begin(r *round, c *call) {
	if !r.record {
		return
	}
	e := event{end: -1, closes: c == nil}
	if c != nil {
		e.call = *c
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	e.start = r.clock.Load() + 1
	l.events = append(l.events, e)
}

func (l *log) end(r *round, c *call) {
	if !r.record {
		return
	}
	now := r.clock.Add(2)
	l.mu.Lock()
	defer l.mu.Unlock()
	e := &l.events[len(l.events)-1]
	if e.end = now; c != nil {
		e.call = *c
	}
}

func (l *log) blameLast() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.events); n > 0 {
		l.events[n-1].blamed = true
	}
}

func (r *round) events() (all []event) {
	for _, w := range r.workers {
		w.log.mu.Lock()
		for _, e := range w.log.events {
			e.lane = w.lane
			all = append(all, e)
		}
		w.log.mu.Unlock()
	}
	return all
}

// draw shows the history of a round that has broken a rule.
func (r *round) draw() {
	if r.env.Picture == nil {
		return
	}
	var calls []machine.Call
	for _, e := range r.events() {
		c := machine.Call{Goroutine: e.lane, Start: e.start, End: e.end, Text: e.String()}
		c.Blamed = e.blamed || e.end < 0 || r.culprit != 0 && e.value == r.culprit || e.end == r.stuckAt
		if e.closes {
			c.Text = "Close"
		} else if e.end < 0 {
			c.Text = e.request()
		}
		calls = append(calls, c)
	}
	r.env.Picture.Note("")
	r.env.Picture.History(excerpt(calls))
}

const mostDrawn = 2000

// excerpt cuts a long history down to the calls at fault, and those around the last of them.
func excerpt(calls []machine.Call) (kept []machine.Call) {
	slices.SortStableFunc(calls, func(a, b machine.Call) int { return cmp.Compare(a.Start, b.Start) })
	centre := len(calls)
	for i, c := range calls {
		if c.Blamed {
			centre = i
		}
	}
	from := max(min(centre-mostDrawn*3/4, len(calls)-mostDrawn), 0)
	for i, c := range calls {
		if c.Blamed || i >= from && i < from+mostDrawn {
			kept = append(kept, c)
		}
	}
	return kept
}

// checkHistory looks for an order of a brief round's calls that the model agrees with.
func (r *round) checkHistory() *machine.Violation {
	if !r.brief {
		return nil
	}
	history := r.telling(r.events())
	switch result, stuck := linearize(history, r.holds, searchLimit); result {
	case porcupine.Ok:
		r.env.Count(counterLinearized, 1)
	case porcupine.Unknown:
		r.env.Count(counterUnknown, 1)
	case porcupine.Illegal:
		r.stuckAt = stuck.end
		v := queuedef.RuleLinearizable.Broke("no order of %d calls, some of which overlap, explains %s in goroutine %d", len(history), stuck.String(), stuck.lane)
		if !stuck.ok {
			v.Advice = spuriousAdvice
		}
		return v
	}
	return nil
}

// telling returns the events that say something about the queue's contents. A refusal says nothing
// near a Close, nor beside a call that may have claimed a slot and then been cancelled.
func (r *round) telling(all []event) (kept []event) {
	closeAt := slices.IndexFunc(all, func(e event) bool { return e.closes })
	excuses := slices.DeleteFunc(slices.Clone(all), func(e event) bool { return e.err == nil && !r.p.SpuriousFail })
	for _, e := range all {
		if e.ok || !e.closes && e.err == nil && (closeAt < 0 || e.end < all[closeAt].start) && !slices.ContainsFunc(excuses, e.overlaps) {
			kept = append(kept, e)
		}
	}
	return kept
}

// searchLimit is porcupine's timeout. It is counted in calls tried on the model, which means the same
// on a loaded machine and on a virtual clock.
const searchLimit = 20_000

// linearize checks a history that starts on an empty queue. If it is illegal, the event returned is
// the first to end of those that the longest explanation leaves out.
func linearize(history []event, holds, limit int) (porcupine.CheckResult, event) {
	ops := make([]porcupine.Operation, len(history))
	for i := range history {
		e := &history[i]
		ops[i] = porcupine.Operation{ClientId: e.lane, Input: e, Call: e.start, Return: e.end}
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
