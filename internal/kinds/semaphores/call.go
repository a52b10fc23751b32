package semaphores

import (
	"context"
	"fmt"
)

// A method is one of the calls that move an amount.
type method uint8

const (
	tryAcquire method = iota
	acquire
	release
)

// A call is one of them, and what came of it.
type call struct {
	method method
	n      int64
	ok     bool
	err    error
}

// perform makes a call, and fills in its result.
func (s *Semaphore) perform(ctx context.Context, c *call) {
	switch c.method {
	case tryAcquire:
		c.ok = s.TryAcquire(c.n)
	case acquire:
		c.err = s.Acquire(ctx, c.n)
		c.ok = c.err == nil
	case release:
		s.Release(c.n)
		c.ok = true
	}
}

// Failed reports whether the call has returned an error.
func (c *call) Failed() bool { return c.err != nil }

// Request spells the call as it was made.
func (c *call) Request() string {
	return fmt.Sprintf("%s(%d)", [...]string{tryAcquire: "TryAcquire", acquire: "Acquire", release: "Release"}[c.method], c.n)
}

func (c *call) String() string {
	switch {
	case c.method == release:
		return c.Request()
	case c.err != nil:
		return fmt.Sprintf("%s -> error %q", c.Request(), c.err)
	case c.ok:
		return c.Request() + " -> ok"
	}
	return c.Request() + " -> refused"
}

// spell is for a round, in which a call may not have returned.
func (c *call) spell(returned bool) string {
	if returned {
		return c.String()
	}
	return c.Request()
}
