package examples_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/jackc/puddle/v2"

	"github.com/allocheck/allocheck/props"
)

var errDial = errors.New("the server is down")

// A connections is a puddle pool beside a model of what it holds. Its upstream fails on demand.
type connections struct {
	pool       *puddle.Pool[int]
	size, idle int
	held       map[uint64]*puddle.Resource[int]
	stale      map[uint64]bool // held over a Reset, so it is destroyed on release

	failIn, open atomic.Int64 // puddle dials and hangs up on goroutines of its own
}

func (c *connections) dial(context.Context) (int, error) {
	if c.failIn.Add(-1) == 0 {
		return 0, errDial
	}
	return int(c.open.Add(1)), nil
}

// grows judges a call that had to dial.
func (c *connections) grows(call func() error) (bool, error) {
	var want error
	if c.failIn.Load() == 1 {
		want = errDial
	}
	if err := call(); !errors.Is(err, want) {
		return false, errors.Join(fmt.Errorf("want the error %q", fmt.Sprint(want)), err)
	}
	return want == nil, nil
}

func (c *connections) acquire(args []uint64) error {
	if c.held[args[0]] != nil || len(c.held) == c.size {
		return props.ErrSkip
	}
	call := func() error {
		r, err := c.pool.Acquire(context.Background())
		if err == nil {
			c.held[args[0]], c.stale[args[0]] = r, false
		}
		return err
	}
	if c.idle > 0 {
		c.idle--
		return call()
	}
	_, err := c.grows(call)
	return err
}

func (c *connections) create([]uint64) error {
	call := func() error { return c.pool.CreateResource(context.Background()) }
	if c.idle+len(c.held) == c.size {
		if err := call(); !errors.Is(err, puddle.ErrNotAvailable) {
			return errors.Join(errors.New("a full pool should refuse"), err)
		}
		return nil
	}
	grown, err := c.grows(call)
	if grown {
		c.idle++
	}
	return err
}

// giveUp returns the command that ends the hold on a connection in some way.
func (c *connections) giveUp(how func(key uint64, r *puddle.Resource[int])) func([]uint64) error {
	return func(args []uint64) error {
		r := c.held[args[0]]
		if r == nil {
			return props.ErrSkip
		}
		delete(c.held, args[0])
		how(args[0], r)
		return nil
	}
}

func (c *connections) release(key uint64, r *puddle.Resource[int]) {
	if r.Release(); !c.stale[key] {
		c.idle++
	}
}

func (c *connections) hijack(_ uint64, r *puddle.Resource[int]) {
	r.Hijack()
	c.open.Add(-1)
}

func (c *connections) reset([]uint64) error {
	c.pool.Reset()
	c.idle = 0
	for key := range c.held {
		c.stale[key] = true
	}
	return nil
}

func (c *connections) checkIdle([]uint64) error {
	all := c.pool.AcquireAllIdle()
	for _, r := range all {
		r.ReleaseUnused()
	}
	if len(all) != c.idle {
		return fmt.Errorf("it gives %d connections, and %d are idle", len(all), c.idle)
	}
	return nil
}

func (c *connections) validate() error {
	if s := c.pool.Stat(); int(s.IdleResources()) != c.idle || int(s.AcquiredResources()) != len(c.held) {
		return fmt.Errorf("%d are idle and %d held, and Stat says %d and %d", c.idle, len(c.held), s.IdleResources(), s.AcquiredResources())
	}
	return nil
}

func (c *connections) close() error {
	for _, r := range c.held {
		r.Release()
	}
	if c.pool.Close(); c.open.Load() != 0 {
		return fmt.Errorf("%d connections are still open", c.open.Load())
	}
	return nil
}

var connectionPool = props.ForMachine(func(capacity int) (_ props.Machine, err error) {
	c := &connections{size: capacity, held: map[uint64]*puddle.Resource[int]{}, stale: map[uint64]bool{}}
	c.pool, err = puddle.NewPool(&puddle.Config[int]{Constructor: c.dial, Destructor: func(int) { c.open.Add(-1) }, MaxSize: int32(capacity)})
	key := []props.Arg{props.Key()}
	return props.Machine{
		Commands: []props.Command{
			{Name: "acquire", Args: key, Run: c.acquire},
			{Name: "release", Args: key, Run: c.giveUp(c.release)},
			{Name: "hijack", Args: key, Run: c.giveUp(c.hijack)},
			{Name: "create", Run: c.create},
			{Name: "reset", Run: c.reset},
			{Name: "acquire-all-idle", Run: c.checkIdle},
			{Name: "dial-fails-in", Args: []props.Arg{props.Between(1, 4)}, Run: func(args []uint64) error {
				c.failIn.Store(int64(args[0]))
				return nil
			}},
		},
		Validate: c.validate, Close: c.close,
	}, err
})

func TestConnectionPool(t *testing.T) { props.Check(t, connectionPool, seeded...) }
