// Package queue feeds a device: a bounded, blocking queue of batches that producers copy from pinned
// host memory into a ring of device slots, and consumers read in place.
//
// # Structure
//
// A batch has one or more columns of fixed sizes, such as features and labels. A slot holds one
// batch, and has two events. Push records the first behind its copies, and nobody gets the batch or
// its host buffers back before that is done. Pop and [Lease.Done] record the second on the
// consumer's stream, and the next copy into the slot waits for it on the device, so the host never
// waits for a kernel. Slots go round through two rings of package ring, the free and the ready.
//
// To keep the queue full, a producer needs as many sets of host buffers as its capacity, and one
// more to fill.
//
// # Invariants
//
//   - It holds exactly its capacity in batches, counting those on lease, and gives them in the order
//     in which they were pushed.
//   - Each host buffer of a Push that succeeds goes to the [Release] callback exactly once, after
//     its copy has finished: by the time its batch is given or popped, or Close returns.
//   - A call that returns an error has moved no batch. After a Push that fails, the device is no
//     longer reading the buffers, and they stay with the caller.
//   - Every method is safe for concurrent use. A Try call may say no while another call is at work.
//
// # Costs
//
// Push makes one device call for each column and two more, and a consumer makes one or two. No call
// allocates, and only Free may start a goroutine. Each column is padded to [gpu.Align] bytes.
//
// # Non-goals
//
// Batches do not vary in size, and do not travel back to the host. A device error reaches the
// caller that meets it and wakes no other: that caller should Close the queue. Unless the error is
// [gpu.ErrLost], the call can be made again. On a lost device Close still releases every buffer,
// and Free still gives everything back. Where the queue must know that its copies have ended, it
// takes 16 failed waits in a row for a lost device.
//
// The design descends from the device queue of MindSpore.
package queue

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/internal/freeing"
	"github.com/allocheck/allocheck/allocators/queue/ring"
	"github.com/allocheck/allocheck/gpu"
)

// A Queue is a queue of batches on a device. Make one with New, and end it with Free. The zero
// Queue is closed.
type Queue struct {
	device  gpu.Device
	stream  gpu.Stream // for the copies
	owned   gpu.Ptr    // the memory, unless it was given
	sizes   []int      // by column
	release func(gpu.Pinned)
	slots   []slot

	free, ready *ring.Ring[*slot]
	length      atomic.Int64
	leases      atomic.Int64

	pushing sync.Mutex // keeps a batch's work together on the stream, and guards closed
	closed  bool

	closing lock // guards quiet
	quiet   bool // the queue is closed, and its copies have ended

	turn    lock  // the consumers'; it guards the rest
	front   *slot // out of ready, and not yet popped or taken
	freed   bool
	freeing freeing.Pending
}

// A slot is the place of one batch.
type slot struct {
	columns []gpu.Ptr
	copied  gpu.Event // done when the batch has landed
	idle    gpu.Event // done when the last consumer has finished with it

	mu       sync.Mutex   // guards the rest; taken after Queue.pushing or Queue.turn
	hosts    []gpu.Pinned // of the batch, until all have been released
	released int          // how many of them have
	lease    uint64       // how many leases have ended
}

type config struct {
	memory  gpu.Ptr
	size    int
	given   bool
	release func(gpu.Pinned)
}

// An Option configures a queue.
type Option func(*config)

// Memory has the queue use size bytes at p, and allocate none. They must be at least [Size], start
// at a multiple of [gpu.Align], and be left to the queue until Free returns. Nothing orders the queue
// after earlier work on them, so that must be known to have finished.
func Memory(p gpu.Ptr, size int) Option {
	return func(c *config) { c.memory, c.size, c.given = p, size, true }
}

// Release sets the function that gets each host buffer back. It runs in a consumer's call or in
// Close, perhaps in two goroutines at once, and must not call the queue. If it panics, the buffers
// that it has not had come in a later call.
func Release(f func(gpu.Pinned)) Option { return func(c *config) { c.release = f } }

// Size returns the bytes of device memory that a queue needs, given the size of each column.
func Size(capacity int, columns []int) (int, error) {
	if capacity < 1 || capacity > ring.MaxCapacity {
		return 0, fmt.Errorf("queue: %w: capacity %d is not from 1 to %d", allocators.ErrOption, capacity, ring.MaxCapacity)
	}
	if len(columns) == 0 {
		return 0, fmt.Errorf("queue: %w: a batch needs a column", allocators.ErrOption)
	}
	units := 0 // of gpu.Align bytes, in a slot
	for i, size := range columns {
		if size < 1 {
			return 0, fmt.Errorf("queue: %w: column %d has %d bytes", allocators.ErrSize, i, size)
		}
		if units += unitsFor(size); units > math.MaxInt/gpu.Align/capacity {
			return 0, fmt.Errorf("queue: %w: %d batches of %v bytes overflow", allocators.ErrSize, capacity, columns)
		}
	}
	return units * gpu.Align * capacity, nil
}

func unitsFor(size int) int { return (size-1)/gpu.Align + 1 }

// New returns an empty queue for capacity batches, whose columns have the given sizes in bytes. The
// errors of package allocators are ErrOption for a bad capacity, ErrSize for a column under 1 byte
// or an overflow, and ErrAlign or ErrNoSpace for [Memory] that is misaligned or too small.
func New(device gpu.Device, capacity int, columns []int, opts ...Option) (*Queue, error) {
	var c config
	for _, opt := range opts {
		if opt == nil {
			return nil, fmt.Errorf("queue: %w: an Option is nil", allocators.ErrOption)
		}
		opt(&c)
	}
	if c.release == nil {
		c.release = func(gpu.Pinned) {}
	}
	size, err := Size(capacity, columns)
	switch {
	case err != nil:
		return nil, err
	case device == nil:
		return nil, fmt.Errorf("queue: %w: the device is nil", allocators.ErrOption)
	case !c.given:
	case c.memory == 0 || c.memory%gpu.Align != 0:
		return nil, fmt.Errorf("queue: %w: the memory at %v does not start at a multiple of %d above 0", allocators.ErrAlign, c.memory, gpu.Align)
	case c.size < size:
		return nil, fmt.Errorf("queue: %w: it needs %d bytes of memory, and was given %d", allocators.ErrNoSpace, size, c.size)
	}
	q := &Queue{device: device, sizes: slices.Clone(columns), release: c.release, closing: make(lock, 1), turn: make(lock, 1)}
	if err := q.build(capacity, c.memory, size); err != nil {
		return nil, fmt.Errorf("queue: %w", errors.Join(err, q.freeResources()))
	}
	return q, nil
}

func (q *Queue) build(capacity int, at gpu.Ptr, size int) (err error) {
	if at == 0 {
		if at, err = q.device.Alloc(size); err != nil {
			return err
		}
		q.owned = at
	}
	if q.stream, err = q.device.NewStream(); err != nil {
		return err
	}
	// Size has checked the capacity, and both rings have room for every slot.
	q.free, _ = ring.New[*slot](capacity)
	q.ready, _ = ring.New[*slot](capacity)
	q.slots = make([]slot, capacity)
	for i := range q.slots {
		s := &q.slots[i]
		for _, size := range q.sizes {
			s.columns, at = append(s.columns, at), at.Add(unitsFor(size)*gpu.Align)
		}
		s.hosts = make([]gpu.Pinned, 0, len(q.sizes))
		if s.copied, err = q.device.NewEvent(); err != nil {
			return err
		}
		if s.idle, err = q.device.NewEvent(); err != nil {
			return err
		}
		q.recycle(s)
	}
	return nil
}

// recycle frees a slot. The ring has room for all, and once it is closed no slot is needed.
func (q *Queue) recycle(s *slot) { _, _ = q.free.TryPush(s) }

// Len returns the number of batches that have been pushed, and neither popped nor taken.
func (q *Queue) Len() int { return int(q.length.Load()) }

// Cap returns the capacity.
func (q *Queue) Cap() int { return len(q.slots) }
