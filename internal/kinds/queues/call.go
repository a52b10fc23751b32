package queues

import (
	"context"
	"fmt"
)

// A side is an end of the queue: in for pushes, out for pops.
type side uint8

const (
	in side = iota
	out
)

func (s side) other() side { return in + out - s }

// delta is what a call on this side adds to the number of items, if it succeeds.
func (s side) delta() int { return [...]int{in: 1, out: -1}[s] }

// A call is one push or pop, and what came of it.
type call struct {
	side     side
	blocking bool // Push or Pop, and not the Try form
	closes   bool // in a round's history: it is Close, and not a push or a pop
	bits     width
	value    uint64 // to push, or popped, before bits is applied
	ok       bool
	err      error
}

// canTry reports whether the queue has the Try call of a side.
func (q *Queue) canTry(s side) bool {
	return s == in && q.TryPush != nil || s == out && q.TryPop != nil
}

// canBlock reports whether the queue has the blocking call of a side.
func (q *Queue) canBlock(s side) bool { return s == in && q.Push != nil || s == out && q.Pop != nil }

// perform makes a call, and fills in its result.
func (q *Queue) perform(ctx context.Context, c *call) {
	ok := true
	switch {
	case c.side == in && c.blocking:
		c.err = q.Push(ctx, c.bits.widen(c.value))
	case c.side == in:
		ok, c.err = q.TryPush(c.bits.widen(c.value))
	case c.blocking:
		c.value, c.err = q.Pop(ctx)
	default:
		c.value, ok, c.err = q.TryPop()
	}
	if c.ok = ok && c.err == nil; c.side == out {
		c.value = c.bits.narrow(c.value)
	}
}

// Failed reports whether the call has returned an error.
func (c *call) Failed() bool { return c.err != nil }

// Request spells the call as it was made. It does not read the result, which may be on its way.
func (c *call) Request() string {
	text := "Pop"
	if c.side == in {
		text = "Push(" + c.bits.spell(c.value) + ")"
	}
	if !c.blocking {
		return "Try" + text
	}
	return text
}

// result spells what came of the call.
func (c *call) result() string {
	switch {
	case c.err != nil:
		return fmt.Sprintf("error %q", c.err)
	case !c.ok:
		return [...]string{in: "full", out: "empty"}[c.side]
	case c.side == in:
		return "ok"
	}
	return c.bits.spell(c.value)
}

func (c *call) String() string { return c.Request() + " -> " + c.result() }

// spell is for a round, in which a call may not have returned.
func (c *call) spell(returned bool) string {
	switch {
	case c.closes:
		return "Close"
	case returned:
		return c.String()
	}
	return c.Request()
}
