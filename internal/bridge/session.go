package bridge

import (
	"context"
	"time"

	"github.com/allocheck/allocheck/internal/generate/loops"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

// A Session is one open instance that takes its loops one at a time, for engines that want to
// call the target rather than be called. The runner stays on a goroutine of its own, so that its
// watchdog works, and the two take turns.
type Session struct {
	// Verbs are the instance's steps. There are none if it did not open.
	Verbs []machine.Verb

	next   chan loops.Loop
	turn   chan struct{} // the runner wants a loop; closed when the run is over
	over   bool
	result run.Result
	err    error
}

// sessionTimeLimit lets the deepest plan run out on a target that takes 70 µs a step, and not for
// minutes on one that walks a list of its blocks.
const sessionTimeLimit = 10 * time.Second

// Open starts a run. End must follow.
func (c *Checker) Open(ctx context.Context, plan loops.Plan) *Session {
	s := &Session{next: make(chan loops.Loop), turn: make(chan struct{})}
	feed := func(verbs []machine.Verb) (loops.Loop, bool) {
		if s.Verbs == nil {
			s.Verbs = machine.CloneVerbs(verbs)
		}
		s.turn <- struct{}{}
		l, ok := <-s.next
		return l, ok
	}
	go func() {
		defer close(s.turn)
		player := &loops.Player{Feed: feed, Repeats: plan.Repeats(), Heavy: plan.Heavy, Pace: loops.Pace{TimeLimit: sessionTimeLimit}}
		s.result, s.err = c.Play(ctx, plan.Params, player, run.Options{Fast: plan.Fast, Within: run.TimeLimits{Run: 2 * sessionTimeLimit, Teardown: time.Second}})
		c.announceIgnored()
	}()
	s.wait()
	return s
}

func (s *Session) wait() {
	_, open := <-s.turn
	s.over = !open
}

// Do plays a loop, unless the run is over.
func (s *Session) Do(l loops.Loop) {
	if !s.over {
		s.next <- l
		s.wait()
	}
}

// Failed reports whether the run has already ended in a violation or an error.
func (s *Session) Failed() bool { return s.over && (s.result.Violation != nil || s.err != nil) }

// End tears the run down, and returns what came of it. It may be called again.
func (s *Session) End() (run.Result, error) {
	if !s.over {
		close(s.next)
		s.wait()
	}
	return s.result, s.err
}
