package batches

import (
	"context"
	"errors"

	"github.com/allocheck/allocheck/allocators/queue"
	"github.com/allocheck/allocheck/gpu"
)

// A builtin is a queue.Queue as the machine calls it.
type builtin struct {
	*queue.Queue
	setup    Setup
	borrowed gpu.Ptr
}

// Builtin makes the queue of allocators/queue.
func Builtin(s Setup) (Queue, error) {
	q, opts := &builtin{setup: s}, []queue.Option{queue.Release(s.Release)}
	size, err := queue.Size(s.Capacity, s.Columns)
	if err == nil && s.Borrow {
		q.borrowed, err = s.Device.Alloc(size)
		opts = append(opts, queue.Memory(q.borrowed, size))
	}
	if err == nil {
		q.Queue, err = queue.New(s.Device, s.Capacity, s.Columns, opts...)
	}
	return q, err
}

func (q *builtin) Push(wait bool, columns []gpu.Pinned) (bool, error) {
	if !wait {
		return q.TryPush(columns...)
	}
	err := q.Queue.Push(context.Background(), columns...)
	return err == nil, err
}

func (q *builtin) Front(wait bool) ([]gpu.Ptr, bool, error) {
	b, ok, err := waitOrTry(wait, q.Queue.Front, q.TryFront)
	if !ok {
		return nil, false, err
	}
	return q.addresses(b), true, err
}

func (q *builtin) Pop(wait bool, after gpu.Stream) (bool, error) {
	if !wait {
		return q.TryPop(after)
	}
	err := q.Queue.Pop(context.Background(), after)
	return err == nil, err
}

func (q *builtin) Take(wait bool) (Lease, bool, error) {
	l, ok, err := waitOrTry(wait, q.Queue.Take, q.TryTake)
	if !ok {
		return Lease{}, false, err
	}
	return Lease{Columns: q.addresses(l.Batch), Done: l.Done}, true, err
}

// Free frees lent memory the moment that the queue has finished with it.
func (q *builtin) Free() error {
	err := q.Queue.Free(context.Background())
	if q.borrowed != 0 && (err == nil || errors.Is(err, gpu.ErrLost)) {
		err, q.borrowed = errors.Join(err, q.setup.Device.Free(q.borrowed)), 0
	}
	return err
}

func (q *builtin) addresses(b queue.Batch) []gpu.Ptr {
	columns := make([]gpu.Ptr, len(q.setup.Columns))
	for i := range columns {
		columns[i] = b.Column(i)
	}
	return columns
}

func waitOrTry[T any](wait bool, block func(context.Context) (T, error), try func() (T, bool, error)) (T, bool, error) {
	if !wait {
		return try()
	}
	v, err := block(context.Background())
	return v, err == nil, err
}
