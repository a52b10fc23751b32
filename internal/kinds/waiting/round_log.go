package waiting

import (
	"cmp"
	"slices"
	"sync"

	"github.com/allocheck/allocheck/internal/machine"
)

// An Event is a call in a round's history.
type Event[C any] struct {
	Call       C
	Lane       int   // its ID
	Start, End int64 // End is -1 until it returns
	Delayed    bool  // as in Lane
	blamed     bool
}

// Overlaps reports whether two calls were under way at once.
func (e *Event[C]) Overlaps(other Event[C]) bool {
	return e.Lane != other.Lane && e.Start < other.End && other.Start < e.End
}

// An eventLog is one lane's events. It has a lock so that those of a stuck lane can be drawn.
//
// Times come from the round's logical clock. An end advances it by two, so ends are even and all differ.
// A start only reads it, and is the odd time after the last end. So there is one write to the shared
// clock between two calls of a lane, and both can still fit in a narrow window.
type eventLog[C any] struct {
	mu     sync.Mutex
	events []Event[C]
}

// Begin records that a call starts, if the round records.
func (l *Lane[C]) Begin(c *C) {
	if !l.round.Record {
		return
	}
	if l.round.Clock.Env.Scheduler != nil {
		l.tell(c, false)
	}
	e := Event[C]{Call: *c, Lane: l.ID, End: -1}
	l.log.mu.Lock()
	defer l.log.mu.Unlock()
	e.Start = l.round.time.Load() + 1
	l.log.events = append(l.log.events, e)
}

// End records that the call has returned, with its result.
func (l *Lane[C]) End(c *C) {
	if !l.round.Record {
		return
	}
	if l.round.Clock.Env.Scheduler != nil {
		l.tell(c, true)
	}
	now := l.round.time.Add(2)
	l.log.mu.Lock()
	defer l.log.mu.Unlock()
	e := &l.log.events[len(l.log.events)-1]
	e.Call, e.End, e.Delayed = *c, now, l.Delayed
}

func (l *eventLog[C]) blameLast() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.events); n > 0 {
		l.events[n-1].blamed = true
	}
}

// Events returns the history, lane by lane.
func (r *Round[C]) Events() (all []Event[C]) {
	for _, l := range r.lanes {
		l.log.mu.Lock()
		all = append(all, l.log.events...)
		l.log.mu.Unlock()
	}
	return all
}

// draw shows the history of a round that has broken a rule.
func (r *Round[C]) draw(blamed func(*C) bool) {
	picture := r.Clock.Env.Picture
	if picture == nil {
		return
	}
	var calls []machine.Call
	for _, e := range r.Events() {
		calls = append(calls, machine.Call{
			Goroutine: e.Lane, Start: e.Start, End: e.End, Text: r.Spell(&e.Call, e.End >= 0),
			Blamed: e.blamed || e.End < 0 || e.End == r.blamedEnd || blamed != nil && blamed(&e.Call),
		})
	}
	if r.Clock.Env.Scheduler == nil {
		picture.Note("")
	}
	picture.History(excerpt(calls))
}

// mostDrawn is about the most calls that a picture shows.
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
