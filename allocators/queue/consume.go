package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
)

// A Batch is where a batch lies on the device, until it is popped or its lease is done.
type Batch struct{ slot *slot }

// Column returns the address of column i, a multiple of [gpu.Align]. It panics if i is out of range. The
// zero Batch, which comes with an error, gives 0, which is no address.
func (b Batch) Column(i int) gpu.Ptr {
	if b.slot == nil {
		return 0
	}
	return b.slot.columns[i]
}

// A Lease is a batch that has left the queue, and keeps its slot until Done.
type Lease struct {
	Batch
	queue  *Queue
	number uint64
}

// Front returns the oldest batch and leaves it in the queue. It waits until there is one and its
// data has landed, so any stream may read it. It returns [allocators.ErrClosed] once the queue is
// closed and empty, and an error that wraps ctx.Err() if ctx ends first.
//
// Front and Pop suit one consumer. Several should use Take.
func (q *Queue) Front(ctx context.Context) (Batch, error) {
	b, _, err := q.peek(waitMode{ctx})
	return b, err
}

// TryFront is Front, but returns false in place of waiting, for a batch or for its data.
func (q *Queue) TryFront() (Batch, bool, error) { return q.peek(waitMode{}) }

// Pop removes the oldest batch, for which it waits as Front does, and frees its slot. The slot is
// not written again until the work submitted so far to the stream after has finished. With nil, the
// caller must know that no work still reads it.
func (q *Queue) Pop(ctx context.Context, after gpu.Stream) error {
	_, err := q.pop(waitMode{ctx}, after)
	return err
}

// TryPop is Pop, but returns false in place of waiting.
func (q *Queue) TryPop(after gpu.Stream) (bool, error) { return q.pop(waitMode{}, after) }

// Take removes the oldest batch, for which it waits as Front does, and leases it to the caller.
// Leases may end in any order.
func (q *Queue) Take(ctx context.Context) (Lease, error) {
	l, _, err := q.take(waitMode{ctx})
	return l, err
}

// TryTake is Take, but returns false in place of waiting.
func (q *Queue) TryTake() (Lease, bool, error) { return q.take(waitMode{}) }

// Done ends the lease and frees its slot, with after as for Pop. A lease that has ended is an
// [allocators.ErrBadBlock]. After a device error the lease still stands, unless that is [gpu.ErrLost].
func (l Lease) Done(after gpu.Stream) error {
	s := l.slot
	if s == nil {
		return fmt.Errorf("queue: %w: the Lease is the zero value", allocators.ErrBadBlock)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lease != l.number {
		return fmt.Errorf("queue: %w: the lease has ended", allocators.ErrBadBlock)
	}
	err := s.guard(after)
	if err == nil || errors.Is(err, gpu.ErrLost) {
		s.lease++
		l.queue.leases.Add(-1)
		l.queue.recycle(s)
	}
	return err
}

// guard puts the next copy into s after the work that a consumer has submitted.
func (s *slot) guard(after gpu.Stream) error {
	if after == nil {
		return nil
	}
	if err := after.Record(s.idle); err != nil {
		return fmt.Errorf("queue: %w", err)
	}
	return nil
}

// A waitMode is how long a consumer's call waits: until its context ends, or with none, not at all.
type waitMode struct{ ctx context.Context }

func (q *Queue) peek(p waitMode) (Batch, bool, error) {
	var b Batch
	ok, err := q.atFront(p, func(s *slot) error {
		b.slot = s
		return nil
	})
	return b, ok, err
}

func (q *Queue) pop(p waitMode, after gpu.Stream) (bool, error) {
	return q.atFront(p, func(s *slot) error {
		if err := s.guard(after); err != nil {
			return err
		}
		q.advance()
		q.recycle(s)
		return nil
	})
}

func (q *Queue) take(p waitMode) (Lease, bool, error) {
	var l Lease
	ok, err := q.atFront(p, func(s *slot) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		l = Lease{Batch{s}, q, s.lease}
		q.leases.Add(1)
		q.advance()
		return nil
	})
	return l, ok, err
}

func (q *Queue) advance() {
	q.front = nil
	q.length.Add(-1)
}

// atFront calls use on the oldest slot once its data has landed, with the consumers' turn held. A
// slot that it gives up on stays in q.front for the next call, so that the order is kept.
func (q *Queue) atFront(p waitMode, use func(*slot) error) (bool, error) {
	if ok, err := q.turn.take(p); !ok {
		return false, err
	}
	defer q.turn.leave()
	if q.front == nil {
		if ok, err := q.fetch(p); !ok {
			return false, err
		}
	}
	if ok, err := q.land(p); !ok {
		return false, err
	}
	err := use(q.front)
	return err == nil, err
}

// fetch sets q.front.
func (q *Queue) fetch(p waitMode) (ok bool, err error) {
	if p.ctx == nil {
		q.front, ok, err = q.ready.TryPop()
		return ok, err
	}
	q.front, err = q.ready.Pop(p.ctx)
	return err == nil, err
}

// land reports whether the copies of q.front have finished, and releases its buffers if they have
// or never will.
func (q *Queue) land(p waitMode) (landed bool, err error) {
	if p.ctx == nil {
		landed, err = q.front.copied.Done()
	} else {
		landed, err = true, q.front.copied.Synchronize(p.ctx)
	}
	if landed = landed && err == nil; landed || errors.Is(err, gpu.ErrLost) {
		q.releaseHosts(q.front)
	}
	if err != nil {
		return false, fmt.Errorf("queue: %w", err)
	}
	return landed, nil
}
