package defect

import (
	"context"
	"errors"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/kinds/batches"
)

// A deviceQueue is a device queue for one goroutine, with an allocation for each column of each slot.
type deviceQueue struct {
	batches.Setup
	self        deviceQueueMethods
	stream      gpu.Stream
	slots       []*deviceSlot
	free, ready []*deviceSlot
	closed      bool
}

type deviceSlot struct {
	columns      []gpu.Ptr
	copied, idle gpu.Event
	hosts        []gpu.Pinned
	released     bool
}

// deviceQueueMethods are those that a defect can replace.
type deviceQueueMethods interface {
	batches.Queue
	fits(columns []gpu.Pinned) bool
	copyIn(s *deviceSlot, columns []gpu.Pinned) error
	recordCopied(s *deviceSlot) error
	awaitFailedPush() error
	orderAfter(s *deviceSlot, after gpu.Stream) error
	awaitConsumers() error
}

// open gets what the queue needs from a device that has no fault armed yet.
func (q *deviceQueue) open() error {
	var errs []error
	q.stream = collectErr(&errs, q.Device.NewStream)
	for range q.Capacity {
		s := &deviceSlot{copied: collectErr(&errs, q.Device.NewEvent), idle: collectErr(&errs, q.Device.NewEvent)}
		for _, size := range q.Columns {
			s.columns = append(s.columns, collectErr(&errs, func() (gpu.Ptr, error) { return q.Device.Alloc(size) }))
		}
		q.slots = append(q.slots, s)
	}
	q.free = slices.Clone(q.slots)
	return errors.Join(errs...)
}

// collectErr returns the value of get, and appends its error to errs.
func collectErr[T any](errs *[]error, get func() (T, error)) T {
	v, err := get()
	*errs = append(*errs, err)
	return v
}

func (q *deviceQueue) fits(columns []gpu.Pinned) bool {
	return slices.EqualFunc(columns, q.Columns, func(p gpu.Pinned, size int) bool { return p.Len() == size })
}

func (q *deviceQueue) Push(_ bool, columns []gpu.Pinned) (bool, error) {
	switch {
	case !q.self.fits(columns):
		return false, allocators.ErrSize
	case q.closed:
		return false, allocators.ErrClosed
	case len(q.free) == 0:
		return false, nil
	}
	s := q.free[0]
	err := q.stream.Wait(s.idle)
	if err == nil {
		err = q.self.copyIn(s, columns)
	}
	if err == nil {
		err = q.self.recordCopied(s)
	}
	if err != nil {
		return false, errors.Join(err, q.self.awaitFailedPush())
	}
	s.hosts, s.released = slices.Clone(columns), false
	q.free, q.ready = q.free[1:], append(q.ready, s)
	return true, nil
}

func (q *deviceQueue) copyIn(s *deviceSlot, columns []gpu.Pinned) error {
	for i, c := range columns {
		if err := q.stream.CopyToDevice(s.columns[i], c); err != nil {
			return err
		}
	}
	return nil
}

func (q *deviceQueue) recordCopied(s *deviceSlot) error { return q.stream.Record(s.copied) }
func (q *deviceQueue) awaitFailedPush() error           { return waitPastFaults(q.stream.Synchronize) }
func (q *deviceQueue) awaitConsumers() error            { return waitPastFaults(q.Device.Synchronize) }

// waitPastFaults waits until a wait succeeds or the device is lost, and returns the errors on the way.
func waitPastFaults(wait func(context.Context) error) (errs error) {
	for {
		err := wait(context.Background())
		if errs = errors.Join(errs, err); err == nil || errors.Is(err, gpu.ErrLost) {
			return errs
		}
	}
}

// oldestCopied returns the oldest slot once its copies have finished, or nil.
func (q *deviceQueue) oldestCopied() (*deviceSlot, error) {
	switch {
	case len(q.ready) > 0:
	case q.closed:
		return nil, allocators.ErrClosed
	default:
		return nil, nil
	}
	if err := q.ready[0].copied.Synchronize(context.Background()); err != nil {
		return nil, err
	}
	return q.ready[0], nil
}

func (q *deviceQueue) release(s *deviceSlot) {
	if !s.released {
		s.released = true
		for _, host := range s.hosts {
			q.Release(host)
		}
	}
}

func (q *deviceQueue) Front(bool) ([]gpu.Ptr, bool, error) {
	s, err := q.oldestCopied()
	if s == nil {
		return nil, false, err
	}
	q.release(s)
	return s.columns, true, nil
}

func (q *deviceQueue) orderAfter(s *deviceSlot, after gpu.Stream) error {
	if after == nil {
		return nil
	}
	return after.Record(s.idle)
}

func (q *deviceQueue) freeSlot(s *deviceSlot, after gpu.Stream) error {
	err := q.self.orderAfter(s, after)
	if err == nil || errors.Is(err, gpu.ErrLost) && !slices.Contains(q.ready, s) {
		q.free = append(q.free, s)
	}
	return err
}

func (q *deviceQueue) Pop(wait bool, after gpu.Stream) (bool, error) {
	if _, ok, err := q.Front(wait); !ok {
		return false, err
	}
	return q.popOldest(after)
}

func (q *deviceQueue) popOldest(after gpu.Stream) (bool, error) {
	if err := q.freeSlot(q.ready[0], after); err != nil {
		return false, err
	}
	q.ready = q.ready[1:]
	return true, nil
}

func (q *deviceQueue) Take(wait bool) (batches.Lease, bool, error) {
	if _, ok, err := q.Front(wait); !ok {
		return batches.Lease{}, false, err
	}
	s := q.ready[0]
	q.ready = q.ready[1:]
	return batches.Lease{Columns: s.columns, Done: func(after gpu.Stream) error { return q.freeSlot(s, after) }}, true, nil
}

func (q *deviceQueue) Len() int { return len(q.ready) }

func (q *deviceQueue) Close() error {
	q.closed = true
	err := waitPastFaults(q.stream.Synchronize)
	for _, s := range q.ready {
		q.release(s)
	}
	return err
}

func (q *deviceQueue) Free() error {
	if q.slots == nil {
		return nil
	}
	errs := []error{q.Close(), q.self.awaitConsumers(), q.stream.Close()}
	for _, s := range q.slots {
		errs = append(errs, s.copied.Close(), s.idle.Close())
		for _, column := range s.columns {
			errs = append(errs, q.Device.Free(column))
		}
	}
	q.slots = nil
	return errors.Join(errs...)
}
