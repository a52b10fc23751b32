// Package ring is a bounded, blocking, first-in first-out queue for any element type. It is what
// package queue keeps its slots in, and needs no device.
//
// # Structure
//
// Items lie in a circular array between two counters. Producers share one lock and advance the
// tail; consumers share another and advance the head. Each end reads the other's counter only when
// its last reading says that it cannot go on, so a producer and a consumer seldom touch the same
// cache line. A call that has to wait yields a few times, and then sleeps on a channel.
//
// # Invariants
//
// A ring holds exactly its capacity, which need not be a power of two. Every method is safe for
// concurrent use and is linearizable: a Try call fails only if the ring is full, empty or closed.
// A call that returns an error has had no effect. A slot is zeroed when its item leaves.
//
// # Costs
//
// Every call takes constant time and allocates nothing. A ring takes its capacity in items, and
// under a kilobyte more. It starts no goroutine.
//
// # Non-goals
//
// Waiters are not served in order of arrival, and a new call may overtake them. A ring does not
// grow, and cannot be one case of a select.
package ring

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/allocheck/allocheck/allocators"
)

// MaxCapacity is the largest capacity that New takes.
const MaxCapacity = 1 << 30

// A Ring is a bounded queue of T. Make one with New: the zero Ring is closed.
type Ring[T any] struct {
	items  []T
	closed atomic.Bool   // set under tail.mu, so that no push lands after it
	done   chan struct{} // closed with it
	room   gate          // where producers wait
	item   gate          // where consumers wait

	tail end
	head end
}

// An end is the producers' or the consumers' side. No call holds the locks of both.
type end struct {
	_     cacheLine
	mu    sync.Mutex
	index int    // in items, of the next slot to use; guarded by mu
	limit uint64 // count may reach this without a look at the other end; guarded by mu
	_     cacheLine
	count atomic.Uint64 // items that have passed this end; written under mu
	_     cacheLine
}

type cacheLine [64]byte

// New returns an empty ring that holds capacity items, from 1 to MaxCapacity. Any other capacity
// is an [allocators.ErrOption].
func New[T any](capacity int) (*Ring[T], error) {
	if capacity < 1 || capacity > MaxCapacity {
		return nil, fmt.Errorf("ring: %w: capacity %d is not from 1 to %d", allocators.ErrOption, capacity, MaxCapacity)
	}
	r := &Ring[T]{items: make([]T, capacity), done: make(chan struct{})}
	r.room.bell, r.item.bell = make(chan struct{}, 1), make(chan struct{}, 1)
	return r, nil
}

// TryPush adds v if there is room. On a closed ring it returns [allocators.ErrClosed].
func (r *Ring[T]) TryPush(v T) (bool, error) {
	e := &r.tail
	e.mu.Lock()
	if r.closed.Load() {
		e.mu.Unlock()
		return false, allocators.ErrClosed
	}
	count := e.count.Load()
	if count == e.limit {
		if e.limit = r.head.count.Load() + uint64(len(r.items)); count == e.limit {
			e.mu.Unlock()
			if r.items == nil {
				return false, allocators.ErrClosed
			}
			return false, nil
		}
	}
	r.items[e.index] = v
	e.advance(count, len(r.items))
	e.mu.Unlock()
	r.item.wake()
	return true, nil
}

// TryPop removes the oldest item if there is one. On a ring that is closed and empty it returns
// [allocators.ErrClosed].
func (r *Ring[T]) TryPop() (v T, ok bool, err error) {
	e := &r.head
	e.mu.Lock()
	count := e.count.Load()
	if count == e.limit {
		// In this order: an item pushed just before Close must not be missed.
		closed := r.closed.Load()
		if e.limit = r.tail.count.Load(); count == e.limit {
			e.mu.Unlock()
			if closed || r.items == nil {
				err = allocators.ErrClosed
			}
			return v, false, err
		}
	}
	v, r.items[e.index] = r.items[e.index], v
	e.advance(count, len(r.items))
	e.mu.Unlock()
	r.room.wake()
	return v, true, nil
}

// advance hands the slot just used to the other end.
func (e *end) advance(count uint64, slots int) {
	if e.index++; e.index == slots {
		e.index = 0
	}
	e.count.Store(count + 1)
}

// Push adds v, and waits for room if it must. It returns [allocators.ErrClosed] if the ring is
// closed first, and ctx.Err() if ctx ends first. It looks at ctx only when it has to wait.
func (r *Ring[T]) Push(ctx context.Context, v T) error {
	if ok, err := r.TryPush(v); ok || err != nil {
		return err
	}
	return r.room.wait(ctx, r.done, func() (bool, error) { return r.TryPush(v) })
}

// Pop removes the oldest item, and waits for one if it must. It returns [allocators.ErrClosed] once
// the ring is closed and empty, and ctx.Err() if ctx ends first. It looks at ctx only when it has
// to wait.
func (r *Ring[T]) Pop(ctx context.Context) (T, error) {
	v, ok, err := r.TryPop()
	if ok || err != nil {
		return v, err
	}
	err = r.item.wait(ctx, r.done, func() (ok bool, err error) {
		v, ok, err = r.TryPop()
		return ok, err
	})
	return v, err
}

// Len returns the number of items.
func (r *Ring[T]) Len() int {
	r.tail.mu.Lock()
	defer r.tail.mu.Unlock()
	return int(r.tail.count.Load() - r.head.count.Load())
}

// Cap returns the capacity.
func (r *Ring[T]) Cap() int { return len(r.items) }

// Close wakes every waiter. From then on pushes fail, and pops give what is left. A second Close
// does nothing.
func (r *Ring[T]) Close() {
	r.tail.mu.Lock()
	defer r.tail.mu.Unlock()
	if !r.closed.Swap(true) && r.done != nil {
		close(r.done)
	}
}
