package interleave_test

import (
	"context"
	"sync"

	"github.com/allocheck/allocheck/props"
)

// A counter is a correct semaphore under a mutex, into which a test puts the behaviour that it is about.
type counter struct {
	mu   sync.Mutex
	free int64
}

func (c *counter) take(n int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n > c.free {
		return false
	}
	c.free -= n
	return true
}

func (c *counter) give(n int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.free += n
}

// checkThenTake is take with a gap.
func (c *counter) checkThenTake(n int64) bool {
	if n > c.free {
		return false
	}
	c.give(-n)
	return true
}

// semaphore describes a counter, as change leaves it.
func semaphore(change func(c *counter, s *props.Semaphore)) props.Target {
	return props.ForSemaphore(props.SemaphorePromises{MaxCapacity: 2}, func(capacity int64) (props.Semaphore, error) {
		c := &counter{free: capacity}
		s := props.Semaphore{TryAcquire: c.take, Release: c.give}
		change(c, &s)
		return s, nil
	})
}

// polling gives a counter an Acquire that calls wait between its tries.
func polling(wait func(tries int)) props.Target {
	return semaphore(func(c *counter, s *props.Semaphore) {
		s.Acquire = func(ctx context.Context, n int64) error {
			for tries := 0; !c.take(n); tries++ {
				if err := ctx.Err(); err != nil {
					return err
				}
				wait(tries)
			}
			return nil
		}
	})
}

var (
	sound = semaphore(func(*counter, *props.Semaphore) {})
	racy  = semaphore(func(c *counter, s *props.Semaphore) { s.TryAcquire = c.checkThenTake })
)
