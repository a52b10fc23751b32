// Package queues checks first-in first-out queues, in three ways.
//
// Scripted steps make calls one by one beside a model. A call that has to wait becomes a named
// waiter, and after each step the machine collects every waiter that the model says can go on
// (waiters.go, judge.go). That covers each order of blocking, waking, cancelling and closing, but no
// race inside a call.
//
// For those, a race or a burst lets goroutines run free, in rounds (round.go). Every round is judged
// by cheap rules (ledger.go). Those of a race are short, and also go through porcupine (history.go).
//
// Where there is a *testing.T an instance lives in a synctest bubble (bubble.go), in which a waiter
// that will never wake shows at once. Elsewhere that takes time (clock.go).
package queues

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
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
}

const defaultMaxCapacity = 16

// A Target is the machine.Target of a queue.
type Target struct {
	// Passive says that the queue has no timer and no goroutine of its own. Then a waiter that is
	// seen asleep while nothing else runs will never wake, and there is no need to wait for it.
	Passive bool

	p    Promises
	open func(capacity int) (q Queue, free func() error, err error)
	// overslept is the longest timeout that a waiter has slept through, in nanoseconds.
	overslept atomic.Int64
}

// New returns the target for a queue.
func New(p Promises, open func(capacity int) (Queue, error)) *Target {
	if open == nil {
		return NewWithFree(p, nil) // which Spec reports
	}
	return NewWithFree(p, func(capacity int) (Queue, func() error, error) {
		q, err := open(capacity)
		return q, nil, err
	})
}

// NewWithFree is New for a built-in queue that keeps resources after Close, so that consumers can drain
// it. The free that open returns is the last call on the instance, and comes after Close.
func NewWithFree(p Promises, open func(capacity int) (q Queue, free func() error, err error)) *Target {
	p.MinCapacity = cmp.Or(p.MinCapacity, 1)
	p.MaxCapacity = cmp.Or(p.MaxCapacity, max(defaultMaxCapacity, p.MinCapacity))
	return &Target{p: p, open: open}
}

// Spec describes the target.
func (t *Target) Spec() (machine.Spec, error) {
	if err := t.p.check(); err != nil {
		return machine.Spec{}, fmt.Errorf("the QueuePromises make no sense: %w", err)
	}
	if t.open == nil {
		return machine.Spec{}, errors.New("the open function is nil")
	}
	spec := machine.Spec{Counters: t.p.counters()}
	spec.Params[script.Capacity] = script.Range{Min: uint64(t.p.MinCapacity), Max: uint64(t.p.MaxCapacity), Step: 1}
	return spec, nil
}

func (p *Promises) check() error {
	for _, field := range []struct {
		name  string
		value int
	}{{"MinCapacity", p.MinCapacity}, {"MaxCapacity", p.MaxCapacity}, {"MaxProducers", p.MaxProducers}, {"MaxConsumers", p.MaxConsumers}} {
		if field.value < 0 {
			return fmt.Errorf("the field %s is %d, which is negative", field.name, field.value)
		}
	}
	switch {
	case p.MinCapacity > p.MaxCapacity:
		return fmt.Errorf("the field MinCapacity is %d, above MaxCapacity, %d", p.MinCapacity, p.MaxCapacity)
	case p.Unbounded && p.Holds != nil:
		return errors.New("the field Holds limits a queue that Unbounded says is never full")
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

// overlap returns the most calls that may be running on one side.
func (p *Promises) overlap(s side) int {
	if !p.Concurrent {
		return 1
	}
	return cmp.Or([...]int{in: p.MaxProducers, out: p.MaxConsumers}[s], math.MaxInt)
}

// instance opens a queue, and checks that it is described in a way that makes sense.
func (t *Target) instance(capacity int) (q Queue, free func() error, err error) {
	q, free, err = t.open(capacity)
	if err != nil {
		return Queue{}, nil, fmt.Errorf("open with capacity %d (MinCapacity and MaxCapacity choose it): %w", capacity, err)
	}
	if err = q.check(&t.p); err != nil && q.Close != nil {
		err = errors.Join(err, q.Close())
	}
	return q, free, err
}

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

// Open makes a fresh instance. One that can have waiters lives in a bubble, if there is one to be had.
func (t *Target) Open(env *machine.Env, params script.Params) (machine.Machine, error) {
	m := &queueMachine{target: t, p: &t.p, env: env, capacity: int(params[script.Capacity])}
	var err error
	if m.holds, err = t.p.holds(m.capacity); err != nil {
		return nil, err
	}
	if env.Bubble != nil && t.p.Concurrent && !t.p.RealTime {
		m.bubble = newBubble(env)
	}
	if v := m.inside(0, func() { err = m.open() }); v != nil {
		m.leave()
		panic(v)
	}
	if err != nil {
		m.leave()
		return nil, err
	}
	return m, nil
}
