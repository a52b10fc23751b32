package queues

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
)

// A Queue is one instance of a first-in first-out queue. It needs one way in and one way out; a nil
// field is an operation that it lacks. No value is pushed twice, and none is 0.
//
// props.Queue is an alias of it, so an exported field or method is public.
type Queue struct {
	TryPush  func(v uint64) (ok bool, err error)   // on a full queue: false, nil
	TryPop   func() (v uint64, ok bool, err error) // on an empty queue: false, nil
	Push     func(ctx context.Context, v uint64) error
	Pop      func(ctx context.Context) (uint64, error)
	Len      func() int
	Validate func() error    // the target's own consistency check
	Close    func() error    // called once
	Extra    []action.Action // one that Resets empties the queue
}

// check says what makes no sense in the description of an instance, if anything.
func (q *Queue) check(p *Promises) error {
	switch {
	case q.TryPush == nil && q.Push == nil:
		return errors.New("the fields Queue.TryPush and Queue.Push are both nil, and a queue needs a way in")
	case q.TryPop == nil && q.Pop == nil:
		return errors.New("the fields Queue.TryPop and Queue.Pop are both nil, and a queue needs a way out")
	case p.CloseDrains && q.Close == nil:
		return errors.New("the promise CloseDrains needs the field Queue.Close, which is nil")
	}
	return action.Check(q.Extra)
}

// Promises are what a queue claims. The zero value claims that it holds exactly its capacity and keeps
// its items in order, given one call at a time and none that would wait.
//
// props.QueuePromises is an alias of it, so an exported field or method is public.
type Promises struct {
	// The range that open is called with, 1 to 16 by default.
	MinCapacity, MaxCapacity int
	// Holds returns how many items fit, where that is not the capacity.
	Holds func(capacity int) int
	// Unbounded says that it is never full. The capacity is where it starts.
	Unbounded bool
	// Concurrent says that it is linearizable for many producers and consumers, and that any call
	// that makes room or adds an item wakes a waiter. Len, Validate and Extra are still called only
	// while no other call is running, parked waiters aside.
	Concurrent bool
	// With Concurrent, the most pushes and the most pops that overlap. 0 is any number.
	MaxProducers, MaxConsumers int
	// SpuriousFail lets a Try call fail for no other reason than that it overlaps another call.
	SpuriousFail bool
	// NoCancel says that Push and Pop ignore their context: only an item or Close ends a wait.
	NoCancel bool
	// CloseDrains says that Close wakes every waiter, that Push then fails, and that Pop gives what
	// is left and then fails. Without it, Close comes only at the end of a run.
	CloseDrains bool
	// RealTime keeps Check from using the virtual clock of testing/synctest. A queue needs it if it
	// waits by spinning or on a mutex, or if its instances share channels or timers, as through a
	// global sync.Pool.
	RealTime bool
	// AtomicClose adds to CloseDrains that once Pop has failed because of Close, no item is left: not
	// even that of a push which overlapped Close. A channel with a second one for Close lacks it.
	AtomicClose bool
	// Overwrites says that a push always succeeds, and on a full queue drops the oldest item.
	Overwrites bool
	// Bits, from 32 to 64, makes values fill that many bits. By default they are small numbers.
	Bits int
}

const defaultMaxCapacity = 16

// check says what makes no sense in the promises, if anything.
func (p *Promises) check() error {
	err := cmp.Or(waiting.CheckCapacities(p.MinCapacity, p.MaxCapacity), waiting.NotNegative("MaxProducers", p.MaxProducers), waiting.NotNegative("MaxConsumers", p.MaxConsumers))
	switch {
	case err != nil:
		return err
	case p.Unbounded && p.Holds != nil:
		return errors.New("the field Holds limits a queue that Unbounded says is never full")
	case p.Unbounded && p.Overwrites:
		return errors.New("the field Overwrites needs a full queue, which Unbounded says there never is")
	case p.Bits != 0 && (p.Bits < 32 || p.Bits > 64):
		return fmt.Errorf("the field Bits is %d, and must be from 32 to 64, or 0 for small numbers", p.Bits)
	case p.MaxProducers > 0 && !p.Concurrent:
		return errors.New("the field MaxProducers needs Concurrent, without which no calls overlap")
	case p.MaxConsumers > 0 && !p.Concurrent:
		return errors.New("the field MaxConsumers needs Concurrent, without which no calls overlap")
	case p.AtomicClose && (!p.Concurrent || !p.CloseDrains):
		return errors.New("the field AtomicClose needs Concurrent and CloseDrains, without which no call overlaps Close")
	}
	return nil
}

// holds returns how many items fit.
func (p *Promises) holds(capacity int) (int, error) {
	switch {
	case p.Unbounded:
		return math.MaxInt, nil
	case p.Holds == nil:
		return capacity, nil
	}
	n := p.Holds(capacity)
	if n < 1 {
		return 0, fmt.Errorf("the promise Holds gives %d for capacity %d, and a queue must hold an item: raise MinCapacity", n, capacity)
	}
	return n, nil
}

// mostOverlapping returns the most calls that may be running on one side.
func (p *Promises) mostOverlapping(s side) int {
	if !p.Concurrent {
		return 1
	}
	return cmp.Or([...]int{in: p.MaxProducers, out: p.MaxConsumers}[s], math.MaxInt)
}
