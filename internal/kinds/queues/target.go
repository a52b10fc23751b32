package queues

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Target is the machine.Target of a queue.
type Target struct {
	// Passive says that the queue has no timer and no goroutine of its own. Then a waiter that is
	// seen asleep while nothing else runs will never wake, and there is no need to wait for it.
	Passive bool

	p    Promises
	open func(capacity int) (q Queue, free func() error, err error)
	// timeoutSleptThrough is the longest timeout that a waiter has slept through, in nanoseconds.
	// See await.
	timeoutSleptThrough atomic.Int64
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
	spec := machine.Spec{Counters: t.p.counters(), Fields: fields}
	spec.Params[script.Capacity] = script.Range{Min: uint64(t.p.MinCapacity), Max: uint64(t.p.MaxCapacity), Step: 1}
	return spec, nil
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

// Open makes a fresh instance. One that can have waiters lives in a bubble, if the runner offers one.
func (t *Target) Open(env *machine.Env, params script.Params) (machine.Machine, error) {
	m := &queueMachine{target: t, p: &t.p, env: env, capacity: int(params[script.Capacity])}
	var err error
	if m.holds, err = t.p.holds(m.capacity); err != nil {
		return nil, err
	}
	if env.Bubble != nil && t.p.Concurrent && !t.p.RealTime {
		m.bubble = newBubble(env)
	}
	if v := m.maybeInBubble(func() { err = m.open() }); v != nil {
		m.endBubble()
		panic(v)
	}
	if err != nil {
		m.endBubble()
		return nil, err
	}
	return m, nil
}
