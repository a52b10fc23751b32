package waiting

import (
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A GroupJudge is a kind's view of a round whose calls are the steps of a group.
type GroupJudge[C any] interface {
	// Make makes a step in a lane.
	Make(l *Lane[C], s *script.Step)
	// MayWait reports whether a call ever has a right to.
	MayWait(c *C) bool
	// Overdue returns the violation of one of some waiting calls that has no reason to wait, going by the
	// calls that have returned, or nil.
	Overdue(waiting []Event[C]) *machine.Violation
	// Release gives a call that is right to wait a reason not to. It may start lane 0 for that.
	Release(c *C)
}

// RunGroup has each lane but 0 make the steps of the goroutine with its ID. The scheduler knows when the
// calls that are left cannot go on. If they are all right to wait, they are released, and their lanes make no more.
func (r *Round[C]) RunGroup(group machine.Group, judge GroupJudge[C]) *machine.Violation {
	s := r.Clock.Env.Scheduler
	for _, l := range r.lanes[1:] {
		if slices.ContainsFunc(group, l.owns) {
			l.Start(func() { l.makeSteps(group, judge) })
		}
	}
	s.LetTimersRace(true)
	defer s.LetTimersRace(false) // the harness's own calls must not time out
	for {
		s.Settle(r.Failed.Load)
		for len(r.exits) > 0 {
			if v := r.left(<-r.exits); v != nil {
				return v
			}
		}
		if len(r.Running) == 0 {
			return nil
		}
		waiting := r.unreturned()
		var overdue *machine.Violation
		mustReturn := slices.IndexFunc(waiting, func(e Event[C]) bool { return e.Lane == 0 || !judge.MayWait(&e.Call) })
		if mustReturn < 0 {
			if overdue = judge.Overdue(waiting); overdue == nil {
				r.Stop.Store(true)
				s.LetTimersRace(false)
				judge.Release(&waiting[0].Call)
				continue
			}
		}
		before := r.time.Load()
		switch end := s.Await(func() bool { return r.time.Load() != before || len(r.exits) > 0 }); {
		case end == machine.Arrived:
		case mustReturn >= 0:
			return end.Hang(r.Title(&waiting[mustReturn]))
		default:
			return overdue
		}
	}
}

func (l *Lane[C]) owns(s script.Step) bool { return int(s.Goroutine) == l.ID }

func (l *Lane[C]) makeSteps(group machine.Group, judge GroupJudge[C]) {
	for i := range group {
		if l.owns(group[i]) && !l.round.Stop.Load() {
			l.round.Clock.Env.Scheduler.Yield()
			l.step = i + 1
			judge.Make(l, &group[i])
		}
	}
}

// unreturned lists the calls that the running lanes are in.
func (r *Round[C]) unreturned() (calls []Event[C]) {
	for _, l := range r.Running {
		calls = append(calls, l.log.events[len(l.log.events)-1])
	}
	return calls
}

// Title names a call that has not returned, in a message.
func (r *Round[C]) Title(e *Event[C]) string {
	return fmt.Sprintf("%s in goroutine %d", r.Spell(&e.Call, false), e.Lane)
}

// MayCancel reports whether a step may cancel a call of the group that waits, if it is one of ops.
func MayCancel(group machine.Group, s *script.Step, ops ...script.Op) bool {
	call := group.Definition(s.Name)
	return call != nil && slices.Contains(ops, call.Op) && call.Goroutine != s.Goroutine && !group.Has(s.Op, s.Name)
}

// tell tells the scheduler of a call, and notes it beside the lane's step.
func (l *Lane[C]) tell(c *C, returned bool) {
	env := l.round.Clock.Env
	var text string
	if env.Picture != nil {
		text = l.round.Spell(c, returned) + If(l.ID == 0 && returned, " (a call that the harness adds)")
	}
	if returned {
		env.Scheduler.End(text)
		l.Delayed = env.Scheduler.Delays() != l.delays
	} else {
		env.Scheduler.Begin(text)
		l.delays, text = env.Scheduler.Delays(), If(text != "", text+" has not returned")
	}
	if env.Picture != nil && l.step > 0 {
		env.Picture.MoveInGroup(l.step - 1)
		env.Picture.Note(text)
	}
}
