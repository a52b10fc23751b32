package bridge

import (
	"context"
	"time"

	"github.com/allocheck/allocheck/internal/engine"
)

// A Session is one open instance that takes its passages one at a time, for engines that want to
// call the target rather than be called. The runner stays on a goroutine of its own, so that its
// watchdog works, and the two take turns.
type Session struct {
	// Verbs are the instance's steps. There are none if it did not open.
	Verbs []engine.Verb

	passages chan Passage
	turn     chan struct{} // the runner wants a passage; closed when the run is over
	over     bool
	result   engine.Result
	err      error
}

// sessionPatience lets the deepest plan run out on a target that takes 70 µs a step, and not for
// minutes on one that walks a list of its blocks.
const sessionPatience = 10 * time.Second

// Open starts a run. End must follow.
func (c *Checker) Open(ctx context.Context, plan Plan) *Session {
	s := &Session{passages: make(chan Passage), turn: make(chan struct{})}
	feed := func(verbs []engine.Verb) (Passage, bool) {
		if s.Verbs == nil {
			s.Verbs = engine.CloneVerbs(verbs)
		}
		s.turn <- struct{}{}
		p, ok := <-s.passages
		return p, ok
	}
	go func() {
		defer close(s.turn)
		player := &Player{Feed: feed, Repeats: plan.repeats(), Heavy: plan.Heavy, Pace: Pace{Patience: sessionPatience}}
		s.result, s.err = c.Play(ctx, plan.Params, player, engine.PlayMode{Fast: plan.Fast})
	}()
	s.wait()
	return s
}

func (s *Session) wait() {
	_, open := <-s.turn
	s.over = !open
}

// Do plays a passage, unless the run is over.
func (s *Session) Do(p Passage) {
	if !s.over {
		s.passages <- p
		s.wait()
	}
}

// Failed reports whether the run has already ended in a violation or an error.
func (s *Session) Failed() bool { return s.over && (s.result.Violation != nil || s.err != nil) }

// End winds the run down, and returns what came of it. It may be called again.
func (s *Session) End() (engine.Result, error) {
	if !s.over {
		close(s.passages)
		s.wait()
	}
	return s.result, s.err
}
