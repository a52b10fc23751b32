package catalog

import (
	"context"
	"errors"

	"github.com/allocheck/allocheck/allocators/queue"
	"github.com/allocheck/allocheck/allocators/queue/ring"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/cuda"
	"github.com/allocheck/allocheck/internal/batches"
	"github.com/allocheck/allocheck/internal/device"
	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/props"
)

// A queueDevice opens the device for one instance.
type queueDevice = func(seed uint64) (gpu.Device, error)

func init() {
	registerQueue("queue", "the device queue: host buffers, leases, consumers' streams and device faults",
		func(open queueDevice) engine.Target { return batches.Target{Device: open, New: newBatchQueue} })
	registerQueue("queue/concurrent", "the device queue under many producers and consumers", concurrentQueue)
	registerQueue("queue/differential", "the ring, the device queue and the model in step", differentialQueue)
	register(Entry{
		Name: "queue/ring", About: "the blocking ring, under many producers and consumers",
		Target: props.ForQueue(props.QueuePromises{Concurrent: true, CloseDrains: true}, func(capacity int) (props.Queue, error) {
			r, err := ring.New[uint64](capacity)
			return props.Queue{
				TryPush: r.TryPush, TryPop: r.TryPop, Push: r.Push, Pop: r.Pop, Len: r.Len,
				Close: func() error { r.Close(); return nil },
			}, err
		}),
	})
}

// registerQueue adds a target that runs on either device.
func registerQueue(name, about string, on func(queueDevice) engine.Target) {
	onMock := func(seed uint64) (gpu.Device, error) { return device.Mock(seed), nil }
	onCUDA := func(uint64) (gpu.Device, error) { return cuda.Open(0) }
	register(Entry{
		Name: name, About: about, Target: props.Target(handle.Wrap(on(onMock))),
		OnCUDA: func() (props.Target, error) {
			d, err := onCUDA(0)
			if err != nil {
				return props.Target{}, err
			}
			return props.Target(handle.Wrap(on(onCUDA))), d.Close()
		},
	})
}

// A batchQueue is a queue.Queue as package batches calls it.
type batchQueue struct {
	*queue.Queue
	setup batches.Setup
	lent  gpu.Ptr
}

func newBatchQueue(s batches.Setup) (batches.Queue, error) {
	q, opts := &batchQueue{setup: s}, []queue.Option{queue.Release(s.Release)}
	size, err := queue.Size(s.Capacity, s.Columns)
	if err == nil && s.Borrow {
		q.lent, err = s.Device.Alloc(size)
		opts = append(opts, queue.Memory(q.lent, size))
	}
	if err == nil {
		q.Queue, err = queue.New(s.Device, s.Capacity, s.Columns, opts...)
	}
	return q, err
}

func (q *batchQueue) Push(wait bool, columns []gpu.Pinned) (bool, error) {
	if !wait {
		return q.TryPush(columns...)
	}
	err := q.Queue.Push(context.Background(), columns...)
	return err == nil, err
}

func (q *batchQueue) Front(wait bool) ([]gpu.Ptr, bool, error) {
	b, ok, err := waitOrTry(wait, q.Queue.Front, q.TryFront)
	if !ok {
		return nil, false, err
	}
	return q.addresses(b), true, err
}

func (q *batchQueue) Pop(wait bool, after gpu.Stream) (bool, error) {
	if !wait {
		return q.TryPop(after)
	}
	err := q.Queue.Pop(context.Background(), after)
	return err == nil, err
}

func (q *batchQueue) Take(wait bool) (batches.Lease, bool, error) {
	l, ok, err := waitOrTry(wait, q.Queue.Take, q.TryTake)
	if !ok {
		return batches.Lease{}, false, err
	}
	return batches.Lease{Columns: q.addresses(l.Batch), Done: l.Done}, true, err
}

// Free frees lent memory the moment that the queue has finished with it.
func (q *batchQueue) Free() error {
	err := q.Queue.Free(context.Background())
	if q.lent != 0 && (err == nil || errors.Is(err, gpu.ErrLost)) {
		err, q.lent = errors.Join(err, q.setup.Device.Free(q.lent)), 0
	}
	return err
}

func (q *batchQueue) addresses(b queue.Batch) []gpu.Ptr {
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
