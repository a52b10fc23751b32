package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/gpu"
)

// ErrLeased means that Free was called before every lease had ended.
var ErrLeased = errors.New("a batch is on lease")

// Close wakes every waiter, waits for the copies, and releases every host buffer, even if it returns
// a device error. From then on pushes fail, and consumers get the batches that are left. A second
// Close waits for the first, and returns nil.
func (q *Queue) Close() error {
	_, err := q.close(context.Background())
	return err
}

// close is Close, unless ctx ends before the copies do. It then reports false, and releases no buffer.
func (q *Queue) close(ctx context.Context) (quiet bool, err error) {
	if quiet, err = q.stop(ctx); quiet {
		for i := range q.slots { // in every Close, since the callback may have panicked in the first
			q.releaseHosts(&q.slots[i])
		}
	}
	if err != nil {
		err = fmt.Errorf("queue: %w", err)
	}
	return quiet, err
}

// stop refuses further pushes, and waits for the copies of the earlier ones.
func (q *Queue) stop(ctx context.Context) (quiet bool, err error) {
	if ok, err := q.closing.take(waitMode{ctx}); !ok {
		return false, err
	}
	defer q.closing.leave()
	if q.quiet {
		return true, nil
	}
	q.free.Close()
	q.pushing.Lock()
	q.closed = true
	q.ready.Close()
	q.pushing.Unlock()

	q.quiet, err = q.quiesce(ctx)
	return q.quiet, err
}

// Free closes the queue, drops the batches that are left, waits for the device to finish its work,
// and gives back the memory, the stream and the events. If a lease has not ended, or the wait fails,
// it only closes, and can be called again. Once it has got past that, it does nothing more.
//
// It returns when ctx ends. A host buffer that a copy may still be reading is then released by a later
// call. If the device was freeing the memory, that goes on, and the next Free waits for it.
func (q *Queue) Free(ctx context.Context) error {
	quiet, closeErr := q.close(ctx)
	if !quiet {
		return closeErr
	}
	if err := q.tearDown(ctx); err != nil {
		return errors.Join(closeErr, fmt.Errorf("queue: %w", err))
	}
	return closeErr
}

func (q *Queue) tearDown(ctx context.Context) error {
	if ok, err := q.turn.take(waitMode{ctx}); !ok {
		return err
	}
	defer q.turn.leave()
	if q.freed {
		return q.freeing.Wait(ctx)
	}
	if q.leases.Load() > 0 {
		return ErrLeased
	}
	// A kernel may be reading a batch that was never popped, on a stream that the queue has not met.
	err := q.device.Synchronize(ctx)
	if err != nil && !errors.Is(err, gpu.ErrLost) {
		return err
	}
	for more := true; more; {
		more, _ = q.fetch(waitMode{}) // the last sets q.front to nil
	}
	q.freed = true
	q.length.Store(0)
	return errors.Join(err, q.freeing.Run(ctx, q.device, q.freeResources))
}

// freeResources gives back whatever build has got from the device.
func (q *Queue) freeResources() error {
	var errs []error
	for i := range q.slots {
		for _, e := range [...]gpu.Event{q.slots[i].copied, q.slots[i].idle} {
			if e != nil {
				errs = append(errs, e.Close())
			}
		}
	}
	if q.stream != nil {
		errs = append(errs, q.stream.Close())
	}
	if q.owned != 0 {
		errs = append(errs, q.device.Free(q.owned))
	}
	return errors.Join(errs...)
}
