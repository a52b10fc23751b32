package defect

import (
	"context"
	"slices"
	"sync"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

// A lockedQueue is a circular array under one mutex, with a list of waiters at each end.
type lockedQueue struct {
	self       lockedMethods
	grows      bool
	overwrites bool

	mu          sync.Mutex // guards the rest; every method of lockedMethods is called with it held
	items       []uint64
	head, count int
	closed      bool
	producers   waitList
	consumers   waitList
}

// A waitList holds a channel for each goroutine that sleeps, oldest first.
type waitList []chan struct{}

// lockedMethods are those that a defect can replace.
type lockedMethods interface {
	slot(i int) int
	full() bool
	empty() bool
	length() int
	grow()
	dropOldest()
	put(v uint64)
	take() uint64
	tryPop() (uint64, bool, error)
	push(ctx context.Context, v uint64) error
	pop(ctx context.Context) (uint64, error)
	wait(ctx context.Context, list *waitList) error
	giveUp(list *waitList, wake chan struct{})
	wakeAll()
}

func (l *waitList) join() chan struct{} {
	wake := make(chan struct{})
	*l = append(*l, wake)
	return wake
}

// leave reports whether the channel was still in the list, and so has not been signalled.
func (l *waitList) leave(wake chan struct{}) bool {
	before := len(*l)
	*l = slices.DeleteFunc(*l, func(c chan struct{}) bool { return c == wake })
	return len(*l) < before
}

func (l *waitList) signal() {
	if len(*l) > 0 {
		close((*l)[0])
		*l = (*l)[1:]
	}
}

func (l *waitList) broadcast() {
	for len(*l) > 0 {
		l.signal()
	}
}

func (q *lockedQueue) slot(i int) int { return i % len(q.items) }
func (q *lockedQueue) full() bool     { return !q.grows && !q.overwrites && q.count == len(q.items) }
func (q *lockedQueue) empty() bool    { return q.count == 0 }
func (q *lockedQueue) length() int    { return q.count }
func (q *lockedQueue) tail() int      { return q.self.slot(q.head + q.count) }

func (q *lockedQueue) grow() {
	q.items = slices.Concat(q.items[q.head:], q.items[:q.head], make([]uint64, len(q.items)))
	q.head = 0
}

func (q *lockedQueue) dropOldest() { q.remove() }

func (q *lockedQueue) store(v uint64) {
	switch {
	case q.count < len(q.items):
	case q.grows:
		q.self.grow()
	case q.overwrites:
		q.self.dropOldest()
	}
	q.items[q.tail()] = v
	q.count++
}

func (q *lockedQueue) remove() uint64 {
	v := q.items[q.head]
	q.head, q.count = q.self.slot(q.head+1), q.count-1
	return v
}

func (q *lockedQueue) put(v uint64) {
	q.store(v)
	q.consumers.signal()
}

func (q *lockedQueue) take() uint64 {
	q.producers.signal()
	return q.remove()
}

func (q *lockedQueue) tryPush(v uint64) (bool, error) {
	switch {
	case q.closed:
		return false, allocators.ErrClosed
	case q.self.full():
		return false, nil
	}
	q.self.put(v)
	return true, nil
}

func (q *lockedQueue) tryPop() (uint64, bool, error) {
	switch {
	case !q.self.empty():
		return q.self.take(), true, nil
	case q.closed:
		return 0, false, allocators.ErrClosed
	}
	return 0, false, nil
}

func (q *lockedQueue) push(ctx context.Context, v uint64) error {
	for {
		if ok, err := q.tryPush(v); ok || err != nil {
			return err
		}
		if err := q.self.wait(ctx, &q.producers); err != nil {
			return err
		}
	}
}

func (q *lockedQueue) pop(ctx context.Context) (uint64, error) {
	for {
		if v, ok, err := q.tryPop(); ok || err != nil {
			return v, err
		}
		if err := q.self.wait(ctx, &q.consumers); err != nil {
			return 0, err
		}
	}
}

func (q *lockedQueue) wait(ctx context.Context, list *waitList) error {
	return q.sleep(ctx, list, list.join())
}

func (q *lockedQueue) sleep(ctx context.Context, list *waitList, wake chan struct{}) error {
	q.mu.Unlock()
	select {
	case <-wake:
		q.mu.Lock()
		return nil
	case <-ctx.Done():
		q.mu.Lock()
		q.self.giveUp(list, wake)
		return ctx.Err()
	}
}

// giveUp takes a cancelled waiter off the list, and passes on a signal that it has had meanwhile.
func (q *lockedQueue) giveUp(list *waitList, wake chan struct{}) {
	if !list.leave(wake) {
		list.signal()
	}
}

func (q *lockedQueue) wakeAll() {
	q.producers.broadcast()
	q.consumers.broadcast()
}

// lock takes the mutex, and returns the call that lets it go.
func (q *lockedQueue) lock() func() {
	q.mu.Lock()
	return q.mu.Unlock
}

// describe offers the Try calls, and the blocking ones if there is a Close to go with them.
func (q *lockedQueue) describe(p props.QueuePromises) props.Queue {
	d := props.Queue{
		TryPush: func(v uint64) (bool, error) { defer q.lock()(); return q.tryPush(v) },
		TryPop:  func() (uint64, bool, error) { defer q.lock()(); return q.self.tryPop() },
		Len:     func() int { defer q.lock()(); return q.self.length() },
	}
	if p.CloseDrains {
		d.Push = func(ctx context.Context, v uint64) error { defer q.lock()(); return q.self.push(ctx, v) }
		d.Pop = func(ctx context.Context) (uint64, error) { defer q.lock()(); return q.self.pop(ctx) }
		d.Close = func() error {
			defer q.lock()()
			q.closed = true
			q.self.wakeAll()
			return nil
		}
	}
	return d
}
