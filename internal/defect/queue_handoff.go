package defect

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/allocheck/allocheck/props"
)

// firstWait is how long a Pop waits before it starts again.
const firstWait = 10 * time.Millisecond

// A handoffQueue gives an item straight to the Pop that has waited longest, and stores it only if none waits.
type handoffQueue struct {
	self     handoffMethods
	capacity int

	mu      sync.Mutex // guards the rest
	items   []uint64
	waiters []chan uint64 // each has room for its item
}

// handoffMethods are those that a defect can replace.
type handoffMethods interface {
	timedOut(waiter chan uint64) (uint64, bool)
}

func handoffQueueOf(replace func(*handoffQueue) handoffMethods) Queue {
	return Queue{
		Promises: props.QueuePromises{Concurrent: true},
		Open: func(capacity int) (props.Queue, error) {
			q := &handoffQueue{capacity: capacity}
			q.self = replace(q)
			return props.Queue{TryPush: q.tryPush, TryPop: q.tryPop, Pop: q.pop}, nil
		},
		hasTimer: true,
	}
}

func (q *handoffQueue) tryPush(v uint64) (bool, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case len(q.waiters) > 0:
		q.waiters[0] <- v
		q.waiters = q.waiters[1:]
	case len(q.items) < q.capacity:
		q.items = append(q.items, v)
	default:
		return false, nil
	}
	return true, nil
}

func (q *handoffQueue) tryPop() (uint64, bool, error) {
	v, ok := q.takeOrJoin(nil)
	return v, ok, nil
}

// takeOrJoin takes the oldest item. If there is none, it puts the waiter in line, unless that is nil.
func (q *handoffQueue) takeOrJoin(waiter chan uint64) (v uint64, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if ok = len(q.items) > 0; ok {
		v, q.items = q.items[0], q.items[1:]
	} else if waiter != nil {
		q.waiters = append(q.waiters, waiter)
	}
	return v, ok
}

// pop times out only once, so that a call has a finite number of interleavings.
func (q *handoffQueue) pop(ctx context.Context) (uint64, error) {
	timer := time.NewTimer(firstWait)
	defer timer.Stop()
	for {
		waiter := make(chan uint64, 1)
		if v, ok := q.takeOrJoin(waiter); ok {
			return v, nil
		}
		select {
		case v := <-waiter:
			return v, nil
		case <-timer.C:
			if v, ok := q.self.timedOut(waiter); ok {
				return v, nil
			}
		case <-ctx.Done():
			if q.leave(waiter) {
				return 0, ctx.Err()
			}
			return <-waiter, nil
		}
	}
}

// timedOut takes a waiter out of the line, or returns the item that it has had meanwhile.
func (q *handoffQueue) timedOut(waiter chan uint64) (uint64, bool) {
	if q.leave(waiter) {
		return 0, false
	}
	return <-waiter, true
}

// leave reports whether the waiter was still in the line, and so has no item.
func (q *handoffQueue) leave(waiter chan uint64) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.waiters, waiter)
	if i >= 0 {
		q.waiters = slices.Delete(q.waiters, i, i+1)
	}
	return i >= 0
}
