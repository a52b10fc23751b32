package waiting

import (
	"context"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// Contexts are those of the calls of a group. Each call has its own, and they end in a fixed order, which
// the children of one context would not.
type Contexts struct {
	all    []namedContext
	latest [script.MaxGoroutines + 1]context.Context
}

type namedContext struct {
	name   script.Name
	ctx    context.Context
	cancel context.CancelFunc
}

func (c *Contexts) named(name script.Name) *namedContext {
	for i := range c.all {
		if c.all[i].name == name && name != 0 {
			return &c.all[i]
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.all = append(c.all, namedContext{name, ctx, cancel})
	return &c.all[len(c.all)-1]
}

// For returns the context for the call of a step. It has ended if cancelled is set, or a step has cancelled it.
func (c *Contexts) For(s *script.Step, cancelled bool) context.Context {
	own := c.named(s.Name)
	if c.latest[s.Goroutine] = own.ctx; cancelled {
		own.cancel()
	}
	return own.ctx
}

// Cancel makes a step that ends the context of a call, which need not have begun.
func (c *Contexts) Cancel(scheduler machine.Scheduler, s *script.Step) {
	c.named(s.Name).cancel()
	scheduler.End("cancels " + s.Name.String())
}

// CancelAll ends every context so far.
func (c *Contexts) CancelAll() {
	for _, own := range c.all {
		own.cancel()
	}
}

// Ended reports whether the context of a goroutine's latest call has.
func (c *Contexts) Ended(goroutine int) bool {
	return c.latest[goroutine] != nil && c.latest[goroutine].Err() != nil
}
