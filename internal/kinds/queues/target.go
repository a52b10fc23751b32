package queues

import (
	"cmp"
	"fmt"

	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Target is the machine.Target of a queue.
type Target struct {
	waiting.Patience

	p    Promises
	open func(capacity int) (q Queue, free func() error, err error)

	described func(capacity int) (Queue, error) // the user's open, if it has one
}

// New returns the target for a queue.
func New(p Promises, open func(capacity int) (Queue, error)) *Target {
	if open == nil {
		return NewWithFree(p, nil) // which Spec reports
	}
	t := NewWithFree(p, func(capacity int) (Queue, func() error, error) {
		q, err := open(capacity)
		return q, nil, err
	})
	t.described = open
	return t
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
	return waiting.Spec(t.open != nil, t.p.MinCapacity, t.p.MaxCapacity, t.p.counters(), fields)
}

// instance opens a queue, and checks that it is described in a way that makes sense.
func (t *Target) instance(capacity int) (q Queue, free func() error, err error) {
	q, free, err = t.open(capacity)
	if err != nil {
		return Queue{}, nil, waiting.OpenError(capacity, err)
	}
	return q, free, waiting.Reject(q.check(&t.p), q.Close)
}

// Open makes a fresh instance. One that can have waiters lives in a bubble, if the runner offers one.
func (t *Target) Open(env *machine.Env, params script.Params) (machine.Machine, error) {
	m := &queueMachine{target: t, p: &t.p, env: env, capacity: int(params[script.Capacity]), bits: width(t.p.Bits)}
	var err error
	if m.holds, err = t.p.holds(m.capacity); err != nil {
		return nil, err
	}
	m.clock.Env, m.clock.Patience, m.clock.Step = env, &t.Patience, m.step
	if err := m.clock.Open(t.p.Concurrent && !t.p.RealTime, m.open); err != nil {
		return nil, err
	}
	return m, nil
}
