package catalog

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/allocheck/allocheck/allocators/queue"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/kinds/batches/batchdef"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/internal/kinds/queues"
	"github.com/allocheck/allocheck/internal/machine"
)

// A valueQueue sends numbers through a device queue, one to a batch, so that package queues can
// check it like any other.
type valueQueue struct {
	*queue.Queue
	device     gpu.Device
	memory     gpu.Pinned
	buffers    chan gpu.Pinned // those not in use
	streams    chan gpu.Stream
	unreleased atomic.Int64 // buffers that the queue has yet to release
}

const (
	valueSize      = 8
	valueConsumers = 3
	valueCallers   = 12 // more than package queues ever has inside at once
)

func concurrentQueue(open queueDevice) machine.Target {
	p := queues.Promises{MaxCapacity: 8, Concurrent: true, SpuriousFail: true, CloseDrains: true}
	return queues.NewWithFree(p, func(capacity int) (queues.Queue, func() error, error) {
		q, err := newValueQueue(open, capacity)
		if err != nil {
			return queues.Queue{}, nil, err
		}
		return queues.Queue{
			TryPush: q.tryPush, TryPop: q.tryPop, Push: q.push, Pop: q.pop, Len: q.Len,
			Validate: q.validate, Close: q.Close,
		}, q.free, nil
	})
}

func newValueQueue(open queueDevice, capacity int) (q *valueQueue, err error) {
	count := capacity + valueCallers
	q = &valueQueue{buffers: make(chan gpu.Pinned, count), streams: make(chan gpu.Stream, valueConsumers)}
	if q.device, err = open(uint64(capacity)); err != nil {
		return nil, err
	}
	if err = q.allocate(capacity, count); err != nil {
		return nil, errors.Join(err, q.device.Close())
	}
	return q, nil
}

func (q *valueQueue) allocate(capacity, buffers int) (err error) {
	if q.memory, err = q.device.AllocPinned(buffers * valueSize); err != nil {
		return err
	}
	for i := range buffers {
		q.buffers <- q.memory.Slice(i*valueSize, (i+1)*valueSize)
	}
	for range valueConsumers {
		s, err := q.device.NewStream()
		if err != nil {
			return err
		}
		q.streams <- s
	}
	q.Queue, err = queue.New(q.device, capacity, []int{valueSize}, queue.Release(q.release))
	return err
}

func (q *valueQueue) release(p gpu.Pinned) {
	if q.unreleased.Add(-1) < 0 {
		panic(batchdef.RuleHostBuffer.Broke("more buffers are released than were pushed"))
	}
	clear(p.Writable())
	q.buffers <- p
}

// fill returns a buffer that holds v, to be pushed.
func (q *valueQueue) fill(v uint64) gpu.Pinned {
	p := <-q.buffers
	binary.LittleEndian.PutUint64(p.Writable(), v)
	q.unreleased.Add(1)
	return p
}

func (q *valueQueue) push(ctx context.Context, v uint64) error {
	p := q.fill(v)
	err := q.Push(ctx, p)
	if err != nil {
		q.release(p)
	}
	return err
}

func (q *valueQueue) tryPush(v uint64) (bool, error) {
	p := q.fill(v)
	ok, err := q.TryPush(p)
	if !ok {
		q.release(p)
	}
	return ok, err
}

func (q *valueQueue) pop(ctx context.Context) (uint64, error) {
	l, err := q.Take(ctx)
	if err != nil {
		return 0, err
	}
	return q.read(l)
}

// tryPop goes on trying while a batch is on its way, which TryTake does not wait for.
func (q *valueQueue) tryPop() (uint64, bool, error) {
	for {
		l, ok, err := q.TryTake()
		if ok {
			v, err := q.read(l)
			return v, true, err
		}
		if err != nil || q.Len() == 0 {
			return 0, false, err
		}
		runtime.Gosched()
	}
}

// read copies the value back. It ends the lease before that copy has run, so only the queue keeps the
// slot from being reused too soon.
func (q *valueQueue) read(l queue.Lease) (uint64, error) {
	s, p := <-q.streams, <-q.buffers
	defer func() { q.streams <- s; q.buffers <- p }()
	if err := errors.Join(s.CopyToHost(p, l.Column(0)), l.Done(s), s.Synchronize(context.Background())); err != nil {
		return 0, err
	}
	return binary.LittleEndian.Uint64(p.Readable()), nil
}

// validate panics with what the mock device has found, so that it is reported under its own rule.
func (q *valueQueue) validate() error {
	if v := device.Judge(new(machine.Env), q.device); v != nil {
		panic(v)
	}
	return nil
}

func (q *valueQueue) free() error {
	err := q.Free(context.Background())
	if n := q.unreleased.Load(); n != 0 {
		panic(batchdef.RuleHostBuffer.Broke("%d buffers have not been released after Close", n))
	}
	for range len(q.streams) {
		err = errors.Join(err, (<-q.streams).Close())
	}
	if err = errors.Join(err, q.device.FreePinned(q.memory)); err != nil {
		return fmt.Errorf("freeing the queue: %w", err)
	}
	if v := device.Close(new(machine.Env), q.device); v != nil {
		panic(v)
	}
	return nil
}
