package defect

import (
	"context"
	"sync/atomic"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

// A channelQueue is a channel that is never closed, since a push may be under way. Close sets a flag for
// the calls to come, and closes a second channel for those that wait.
type channelQueue struct {
	self   channelMethods
	items  chan uint64
	closed atomic.Bool
	done   chan struct{}
}

// channelMethods are those that a defect can replace.
type channelMethods interface {
	tryPop() (uint64, bool, error)
}

func channelQueueOf(replace func(*channelQueue) channelMethods) Queue {
	return Queue{
		Promises: props.QueuePromises{Concurrent: true, CloseDrains: true},
		Open: func(capacity int) (props.Queue, error) {
			q := &channelQueue{items: make(chan uint64, capacity), done: make(chan struct{})}
			q.self = replace(q)
			return props.Queue{TryPush: q.tryPush, TryPop: q.self.tryPop, Push: q.push, Pop: q.pop, Close: q.close}, nil
		},
	}
}

func (q *channelQueue) tryPush(v uint64) (bool, error) {
	if q.closed.Load() {
		return false, allocators.ErrClosed
	}
	select {
	case q.items <- v:
		return true, nil
	default:
		return false, nil
	}
}

func (q *channelQueue) push(ctx context.Context, v uint64) error {
	if q.closed.Load() {
		return allocators.ErrClosed
	}
	select {
	case q.items <- v:
		return nil
	case <-q.done:
		return allocators.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// tryPop reads the flag first: only a channel that is empty after Close has been drained.
func (q *channelQueue) tryPop() (uint64, bool, error) {
	closed := q.closed.Load()
	select {
	case v := <-q.items:
		return v, true, nil
	default:
	}
	if closed {
		return 0, false, allocators.ErrClosed
	}
	return 0, false, nil
}

func (q *channelQueue) pop(ctx context.Context) (uint64, error) {
	for {
		if v, ok, err := q.self.tryPop(); ok || err != nil {
			return v, err
		}
		select {
		case v := <-q.items:
			return v, nil
		case <-q.done: // an item may have come just before
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (q *channelQueue) close() error {
	q.closed.Store(true)
	close(q.done)
	return nil
}
