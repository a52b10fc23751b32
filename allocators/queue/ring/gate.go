package ring

import (
	"context"
	"runtime"
	"sync/atomic"
)

// yields is how often a waiter lets others run before it sleeps. The other end usually catches up
// meanwhile, and then neither pays for a sleep and a wake-up.
const yields = 4

// A gate is where the callers at one end wait.
//
// No wake-up is lost, because a waiter counts itself before its last try, and the other end looks
// at the count after its change: one of them sees the other. The bell holds one ring however many
// changes there were, so each waiter that leaves rings it for the next.
type gate struct {
	waiters atomic.Int32
	bell    chan struct{}
}

// wake lets one waiter try again, if there is any.
func (g *gate) wake() {
	if g.waiters.Load() > 0 {
		select {
		case g.bell <- struct{}{}:
		default:
		}
	}
}

// wait calls try until it succeeds or fails, or ctx ends. Once closed is closed, try must do one
// or the other.
func (g *gate) wait(ctx context.Context, closed <-chan struct{}, try func() (bool, error)) error {
	for range yields {
		runtime.Gosched()
		if ok, err := try(); ok || err != nil {
			return err
		}
	}
	g.waiters.Add(1)
	defer g.leave()
	for {
		if ok, err := try(); ok || err != nil {
			return err
		}
		select {
		case <-g.bell:
		case <-closed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (g *gate) leave() {
	g.waiters.Add(-1)
	g.wake()
}
