package waiting

import (
	"context"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// The limits of scripted steps.
const (
	MostWaiters = 4
	// MostDeferred is the most steps in a row that are held back, to be made straight before the next.
	MostDeferred = 3
)

// A Waiter is the part of a scripted call that this package keeps. A kind's call embeds it.
type Waiter struct {
	Name      script.Name
	Cancelled bool // its context has ended
	Parked    bool // it has outlived its step

	cancel    context.CancelFunc // nil unless it has a goroutine of its own
	index     int                // among the calls of the run
	drawn     int                // its place in the history, from 1; 0 if it began without a picture
	violation *machine.Violation // if it panicked
}

// AsWaiter lets this package reach it through a Call.
func (w *Waiter) AsWaiter() *Waiter { return w }

// A Call is a pointer to a kind's scripted call.
type Call interface {
	comparable
	AsWaiter() *Waiter
	// Request spells the call as it was made. It must not read the result, which may be on its way.
	Request() string
	// String spells the call with its result.
	String() string
	// Failed reports whether it has returned an error.
	Failed() bool
}

// Title names a call in a message.
func Title[C Call](c C) string {
	if w := c.AsWaiter(); w.Parked && w.Name != 0 {
		return fmt.Sprintf("%s, the waiter %s,", c.Request(), w.Name)
	}
	return c.Request()
}

// A Judge is a kind's view of its scripted calls.
type Judge[C Call] interface {
	// Due returns a waiter that has no reason to wait, or nil, given the calls that have returned in this
	// step. Another waiter may go on in its place, so it is blamed only if none returns.
	Due() C
	// Stuck returns the violation of such a waiter.
	Stuck(w C) *machine.Violation
	// Judge applies the calls that have returned in this step to the model, and checks their results.
	Judge() *machine.Violation
}

// Calls are the scripted calls of one instance.
type Calls[C Call] struct {
	Waiting  []C // those that have not been collected, oldest first
	Returned []C // those that have returned during this step

	clock    *Clock
	judge    Judge[C]
	returned chan C // gets each waiter when its call returns
	begun    int
	history  history
}

// Open makes ready for an instance. It must be called on the clock, which then knows who waits for whom.
func (s *Calls[C]) Open(clock *Clock, judge Judge[C]) {
	s.clock, s.judge, s.returned = clock, judge, make(chan C, MostWaiters+1)
}

// Named returns the waiter that has a name, or nil.
func (s *Calls[C]) Named(name script.Name) (none C) {
	if i := slices.IndexFunc(s.Waiting, func(c C) bool { return c.AsWaiter().Name == name }); i >= 0 {
		return s.Waiting[i]
	}
	return none
}

// Pick chooses a waiter, or returns 0.
func (s *Calls[C]) Pick(c machine.Choice) script.Name {
	if len(s.Waiting) == 0 {
		return 0
	}
	return s.Waiting[c.Among(len(s.Waiting))].AsWaiter().Name
}

// Begin comes before a call that is made on this goroutine, and End after it.
func (s *Calls[C]) Begin(c C) { s.begin(c, false) }

func (s *Calls[C]) begin(c C, waits bool) {
	c.AsWaiter().index = s.begun
	if s.begun++; s.clock.Env.Picture != nil {
		s.drawStart(c, waits)
	}
}

// End adds a call to Returned.
func (s *Calls[C]) End(c C) {
	if s.Returned = append(s.Returned, c); s.clock.Env.Picture != nil || c.AsWaiter().drawn > 0 {
		s.drawEnd(c)
	}
}

// Start makes a blocking call on a new goroutine, even if it should not wait, since a faulty one may.
// waits says whether it should. The call is among the waiters until Settle collects it, in this step or a
// later one. If it is Cancelled already, so is its context.
func (s *Calls[C]) Start(c C, waits bool, perform func(context.Context)) {
	s.clock.Env.AddWork(workOfWaiter)
	w, returned := c.AsWaiter(), s.returned
	ctx, cancel := context.WithCancel(context.Background())
	if w.cancel = cancel; w.Cancelled {
		cancel()
	}
	s.begin(c, waits)
	s.Waiting = append(s.Waiting, c)
	s.clock.start(machine.NoGoroutine, func() {
		defer func() { returned <- c }()
		run.Catch(&w.violation, true, func() { s.clock.told(w.Name, c.Request, c.String, func() { perform(ctx) }) })
	})
}

// Cancel ends the context of the waiter that has a name.
func (s *Calls[C]) Cancel(name script.Name) {
	c := s.Named(name)
	if s.clock.Env.Picture != nil {
		s.Draw("cancel " + c.Request())
	}
	c.AsWaiter().Cancelled = true
	c.AsWaiter().cancel()
}

// Settle ends a step. It collects every waiter that can go on, lets the rest park, and has the step's
// calls judged.
func (s *Calls[C]) Settle() *machine.Violation {
	v := s.collect()
	if v == nil {
		v = s.judge.Judge()
	}
	if s.clock.Env.Picture != nil {
		s.drawStep(v)
	}
	if n := len(s.Waiting); n > 0 {
		s.Waiting[n-1].AsWaiter().Parked = true
	}
	s.Returned = s.Returned[:0]
	return v
}

// collect awaits the waiters that are due, and takes any other that has returned unasked, until those
// that are left are right to wait.
func (s *Calls[C]) collect() *machine.Violation {
	var none C
	for len(s.Waiting) > 0 {
		var c C
		if due := s.judge.Due(); due != none {
			var end machine.WaitEnd
			if c, end = await(s.clock, s.returned, nil); end != machine.Arrived {
				return s.Blame(due, s.clock.classify(end, s.judge.Stuck(due))).ShownBy(stillWaiting, len(s.Waiting))
			}
		} else {
			s.clock.letWaitersPark()
			if len(s.returned) == 0 {
				break
			}
			c = <-s.returned
		}
		s.Waiting = slices.DeleteFunc(s.Waiting, func(other C) bool { return other == c })
		w := c.AsWaiter()
		if w.cancel(); w.violation != nil {
			return w.violation
		}
		s.End(c)
	}
	return nil
}

// Blame marks the call that broke a rule, for the picture and for Failure.Code, and returns v.
func (s *Calls[C]) Blame(c C, v *machine.Violation) *machine.Violation {
	if v == nil {
		return nil
	}
	if v.CallsAgo = s.begun - 1 - c.AsWaiter().index; s.clock.Env.Picture != nil {
		s.drawn(c).Blamed = true
	}
	return v
}

// Count counts why a call returned, if it had parked.
func (s *Calls[C]) Count(w *Waiter, succeeded bool) {
	switch {
	case !w.Parked:
	case succeeded:
		s.clock.Env.Count(counterWoken, 1)
	case w.Cancelled:
		s.clock.Env.Count(counterCancelled, 1)
	default:
		s.clock.Env.Count(counterWokenByClose, 1)
	}
}

// Quiescent reports whether no call is running, parked waiters aside.
func (s *Calls[C]) Quiescent() bool { return len(s.Waiting) == 0 || s.clock.quiescent() }

// Abort gets the waiters of a broken instance to return if it can: each goroutine that stays makes every
// later look at the stacks slower. It ends their contexts, and has the kind unblock each in some other way
// if noCancel is set or one has ignored its context.
func (s *Calls[C]) Abort(noCancel bool, unblock func(C)) {
	noCancel = noCancel || slices.ContainsFunc(s.Waiting, func(c C) bool { return c.AsWaiter().Cancelled })
	for _, c := range s.Waiting {
		if c.AsWaiter().cancel(); noCancel {
			unblock(c)
		}
	}
	awaitBriefly(s.returned, len(s.Waiting))
}

// Offer makes a call that may unblock another, which may be spinning. The target is broken, so nobody
// waits for the call or looks at what comes of it.
func Offer(call func()) { go run.Catch(new(*machine.Violation), false, call) }
