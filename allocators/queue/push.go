package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
)

// Push starts to copy a batch to the device, and first waits for a slot if it must. It takes one
// buffer for each column, of exactly the declared size, or gives [allocators.ErrSize]. The caller
// must not write them until they are released. It returns [allocators.ErrClosed] after Close, and
// ctx.Err() if ctx ends first.
func (q *Queue) Push(ctx context.Context, columns ...gpu.Pinned) error {
	if err := q.checkSizes(columns); err != nil {
		return err
	}
	s, err := q.free.Pop(ctx)
	if err != nil {
		return err
	}
	return q.fill(s, columns)
}

// TryPush is Push, but returns false in place of waiting for a slot.
func (q *Queue) TryPush(columns ...gpu.Pinned) (bool, error) {
	if err := q.checkSizes(columns); err != nil {
		return false, err
	}
	s, ok, err := q.free.TryPop()
	if !ok {
		return false, err
	}
	err = q.fill(s, columns)
	return err == nil, err
}

func (q *Queue) checkSizes(columns []gpu.Pinned) error {
	if len(q.sizes) == 0 { // the zero Queue
		return allocators.ErrClosed
	}
	if len(columns) != len(q.sizes) {
		return fmt.Errorf("queue: %w: the batch has %d columns, not %d", allocators.ErrSize, len(columns), len(q.sizes))
	}
	for i, c := range columns {
		if c.Len() != q.sizes[i] {
			return fmt.Errorf("queue: %w: column %d has %d bytes, not %d", allocators.ErrSize, i, c.Len(), q.sizes[i])
		}
	}
	return nil
}

// fill makes a free slot ready, or puts it back.
func (q *Queue) fill(s *slot, columns []gpu.Pinned) error {
	q.pushing.Lock()
	defer q.pushing.Unlock()
	if q.closed {
		return allocators.ErrClosed
	}
	if err := q.submit(s, columns); err != nil {
		// Some of the copies may have started, and the caller is about to get their buffers back.
		_, waitErr := q.quiesce(context.Background())
		q.recycle(s)
		return fmt.Errorf("queue: %w", errors.Join(err, waitErr))
	}
	s.mu.Lock()
	s.hosts = append(s.hosts, columns...)
	s.mu.Unlock()
	q.length.Add(1)
	_, err := q.ready.TryPush(s) // it has room for every slot, and closes only under q.pushing
	return err
}

func (q *Queue) submit(s *slot, columns []gpu.Pinned) error {
	if err := q.stream.Wait(s.idle); err != nil {
		return err
	}
	for i, c := range columns {
		if err := q.stream.CopyToDevice(s.columns[i], c); err != nil {
			return err
		}
	}
	return q.stream.Record(s.copied)
}

// mostWaits is how many waits may fail in a row before the device is taken for lost.
const mostWaits = 16

// quiesce returns once no copy is running, or with false if ctx ends first. A wait that fails proves
// nothing, unless the device is lost and runs no more, so it waits again. It returns the last error that it met.
func (q *Queue) quiesce(ctx context.Context) (quiet bool, last error) {
	for range mostWaits {
		err := q.stream.Synchronize(ctx)
		if err == nil {
			break
		}
		if last = err; errors.Is(err, gpu.ErrLost) {
			break
		}
		if ctx.Err() != nil {
			return false, last
		}
	}
	return true, last
}

// releaseHosts gives back a slot's host buffers, unless that has been done. Its copies have ended.
func (q *Queue) releaseHosts(s *slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, host := range s.hosts[s.released:] {
		s.released++ // first, so that after a panic the next call goes on with the rest
		q.release(host)
	}
	s.hosts, s.released = s.hosts[:0], 0
}
