// Package semaphores checks allocators of an amount: semaphores, memory budgets, pools of connections.
// Package waiting has the waiters, the rounds and the clocks that it does so with.
//
//	a = try-acquire 1
//	b = acquire 2      of a capacity of 2, so it becomes the waiter b
//	c = acquire 1      under Fair it waits behind b
//	cancel b           b must return its context's error, and c must now succeed
package semaphores

import (
	"cmp"
	"fmt"

	"github.com/allocheck/allocheck/internal/kinds/semaphores/semaphoredef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/model"
)

// A Target is the machine.Target of a semaphore.
type Target struct {
	waiting.Patience

	p    Promises
	open func(capacity int64) (Semaphore, error)
}

// New returns the target for a semaphore.
func New(p Promises, open func(capacity int64) (Semaphore, error)) *Target {
	p.MinCapacity = cmp.Or(p.MinCapacity, 1)
	p.MaxCapacity = cmp.Or(p.MaxCapacity, max(defaultMaxCapacity, p.MinCapacity))
	return &Target{p: p, open: open}
}

// The counters.
const (
	counterAcquired = iota
	counterFull
	counterMostHeld
	counterMostWaiters
	counterBehind
	counterRaced
)

// Spec describes the target.
func (t *Target) Spec() (machine.Spec, error) {
	if err := t.p.check(); err != nil {
		return machine.Spec{}, fmt.Errorf("the SemaphorePromises make no sense: %w", err)
	}
	counters := waiting.Counters([waiting.OwnCounters]machine.Counter{
		counterAcquired:    {Name: "amounts acquired"},
		counterFull:        {Name: "times full", Never: "a full semaphore"},
		counterMostHeld:    {Name: "most held", Peak: true},
		counterMostWaiters: {Name: "most waiters", Peak: true},
		counterBehind:      {Name: "calls made behind a waiter", Never: waiting.If(t.p.Fair, "Fair: no call came after a waiter had parked")},
		counterRaced:       {Name: "amounts acquired by racing goroutines"},
	}, waiting.Claims{Wakes: "Acquire", Cancels: "Acquire", Overlaps: "races", Waits: semaphoredef.Acquire})
	return waiting.Spec(t.open != nil, t.p.MinCapacity, t.p.MaxCapacity, counters, fields)
}

// Open makes a fresh instance.
func (t *Target) Open(env *machine.Env, params script.Params) (machine.Machine, error) {
	capacity := int64(params[script.Capacity])
	m := &semaphoreMachine{p: &t.p, env: env, model: model.Semaphore{Capacity: capacity}, maxWeight: cmp.Or(t.p.MaxWeight, capacity)}
	m.clock.Env, m.clock.Patience, m.clock.Step = env, &t.Patience, m.step
	err := m.clock.Open(!t.p.RealTime, func() (err error) {
		m.calls.Open(&m.clock, m)
		if m.semaphore, err = t.open(capacity); err != nil {
			return waiting.OpenError(capacity, err)
		}
		if env.WantsCode() {
			env.NoteCode(t.open, m.semaphore)
		}
		return waiting.Reject(m.semaphore.check(), m.semaphore.Close)
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}
