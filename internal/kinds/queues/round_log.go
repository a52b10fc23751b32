package queues

import (
	"cmp"
	"slices"
	"sync"

	"github.com/allocheck/allocheck/internal/machine"
)

// An event is a call in a round's history.
type event struct {
	call
	worker     int   // its id
	start, end int64 // end is -1 until it returns
	closes     bool  // it is Close, and not a push or a pop
	blamed     bool
}

func (e *event) overlaps(other event) bool {
	return e.worker != other.worker && e.start < other.end && other.start < e.end
}

// An eventLog is one worker's events. It has a lock so that those of a stuck worker can be drawn.
//
// Times come from the round's logical clock. An end advances it by two, so ends are even and all differ.
// A start only reads it, and is the odd time after the last end. So there is one write to the shared
// clock between two calls of a worker, and both can still fit in a narrow window.
type eventLog struct {
	mu     sync.Mutex
	events []event
}

// begin records that a call starts, or with nil that Close does.
func (l *eventLog) begin(r *round, c *call) {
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

func (l *eventLog) end(r *round, c *call) {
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

func (l *eventLog) blameLast() {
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
			e.worker = w.id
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
		c := machine.Call{Goroutine: e.worker, Start: e.start, End: e.end, Text: e.String()}
		c.Blamed = e.blamed || e.end < 0 || r.blamedValue != 0 && e.value == r.blamedValue || e.end == r.blamedEnd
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
