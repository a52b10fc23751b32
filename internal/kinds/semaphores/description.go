package semaphores

import (
	"cmp"
	"context"
	"errors"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
)

// A Semaphore is one instance of an allocator of an amount. It needs Release and one way to acquire; a
// nil field is an operation that it lacks.
//
// props.Semaphore is an alias of it, so an exported field or method is public.
type Semaphore struct {
	TryAcquire func(n int64) bool
	Acquire    func(ctx context.Context, n int64) error // if it returns an error, it holds nothing
	Release    func(n int64)                            // gives back what one acquire got
	Validate   func() error                             // the target's own consistency check
	Close      func() error                             // called once, when nothing is held
	Extra      []action.Action                          // one that Resets gives back all that is held
}

// check says what makes no sense in the description of an instance, if anything.
func (s *Semaphore) check() error {
	switch {
	case s.TryAcquire == nil && s.Acquire == nil:
		return errors.New("the fields Semaphore.TryAcquire and Semaphore.Acquire are both nil, and a semaphore needs a way to acquire")
	case s.Release == nil:
		return errors.New("the field Semaphore.Release is nil, and it is required")
	}
	return action.Check(s.Extra)
}

// Promises are what a semaphore claims. The zero value claims that many goroutines may call it at once,
// that what is held never passes the capacity, and that no call fails or waits while its amount fits.
//
// props.SemaphorePromises is an alias of it, so an exported field or method is public.
type Promises struct {
	// The range that open is called with, 1 to 16 by default.
	MinCapacity, MaxCapacity int64
	// MaxWeight is the largest amount that is asked for, by default the capacity. One above the capacity
	// is asked for only by a call that cannot wait.
	MaxWeight int64
	// Fair says that waiters are served in order, and that nobody passes one.
	Fair bool
	// RealTime keeps Check from using the virtual clock of testing/synctest, as for a queue.
	RealTime bool
	// NoCancel says that Acquire ignores its context.
	NoCancel bool
	// SpuriousFail lets TryAcquire fail for no other reason than that it overlaps another call.
	SpuriousFail bool
}

const defaultMaxCapacity = 16

// check says what makes no sense in the promises, if anything.
func (p *Promises) check() error {
	return cmp.Or(
		waiting.NotNegative("MaxWeight", p.MaxWeight),
		waiting.CheckCapacities(p.MinCapacity, p.MaxCapacity),
	)
}
