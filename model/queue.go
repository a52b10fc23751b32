package model

import (
	"slices"

	"github.com/allocheck/allocheck/allocators"
)

// A Queue gives items back in the order in which it took them, and holds at most Capacity. Set
// that and use it. It never waits, and is not safe for concurrent use.
type Queue[T any] struct {
	Capacity int
	// Overwrites makes a push on a full queue drop the oldest item.
	Overwrites bool

	items  []T // oldest first
	closed bool
}

// TryPush adds v if there is room. On a closed queue it returns [allocators.ErrClosed].
func (q *Queue[T]) TryPush(v T) (bool, error) {
	if q.closed {
		return false, allocators.ErrClosed
	}
	if q.Overwrites && q.Capacity > 0 && len(q.items) >= q.Capacity {
		q.items = q.items[1:]
	}
	if len(q.items) >= q.Capacity {
		return false, nil
	}
	q.items = append(q.items, v)
	return true, nil
}

// TryPop removes the oldest item if there is one. On a queue that is closed and empty it returns
// [allocators.ErrClosed].
func (q *Queue[T]) TryPop() (v T, ok bool, err error) {
	if len(q.items) > 0 {
		v, q.items = q.items[0], q.items[1:]
		return v, true, nil
	}
	if q.closed {
		err = allocators.ErrClosed
	}
	return v, false, err
}

// Close refuses every later push. The items can still be popped.
func (q *Queue[T]) Close() { q.closed = true }

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.items) }

// Items returns a copy of the items, oldest first.
func (q *Queue[T]) Items() []T { return slices.Clone(q.items) }

// Clone returns a queue in the same state that shares no memory with q.
func (q *Queue[T]) Clone() *Queue[T] {
	return &Queue[T]{Capacity: q.Capacity, Overwrites: q.Overwrites, items: q.Items(), closed: q.closed}
}
