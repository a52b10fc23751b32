package cuda

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/allocheck/allocheck/gpu"
)

var errEventClosed = fmt.Errorf("cuda: the event is %w", gpu.ErrClosed)

type event struct{ object }

// NewEvent implements [gpu.Device].
func (d *Device) NewEvent() (gpu.Event, error) {
	e := &event{object{destroy: cuEventDestroy, stale: errEventClosed}}
	if err := d.create(&e.object, cuEventCreate, eventDisableTiming); err != nil {
		return nil, err
	}
	return e, nil
}

func (d *Device) acquireEvent(e gpu.Event) (*event, error) {
	own, ok := e.(*event)
	if !ok || own.device != d {
		return nil, invalid("the event is not this device's")
	}
	return own, own.acquire()
}

func (e *event) Done() (bool, error) { return queried(e.call(cuEventQuery, e.handle)) }

// queried interprets the result of a query, for which "not ready" is no failure.
func queried(err error) (bool, error) {
	if is(err, codeNotReady) {
		return false, nil
	}
	return err == nil, err
}

const (
	spins    = 200 // polls before the first sleep, which costs more than a short copy takes
	maxSleep = time.Millisecond
)

// Synchronize polls if ctx can end, since the driver's own wait cannot be interrupted.
func (e *event) Synchronize(ctx context.Context) error {
	if ctx.Done() == nil {
		return e.call(cuEventSynchronize, e.handle)
	}
	if err := e.acquire(); err != nil {
		return err
	}
	defer e.done()
	for polls := 0; ; polls++ {
		if done, err := queried(e.device.primary.call(cuEventQuery, e.handle)); done || err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("cuda: Synchronize: %w", err)
		}
		if polls < spins {
			runtime.Gosched()
		} else {
			time.Sleep(min(time.Duration(polls-spins+1)*10*time.Microsecond, maxSleep))
		}
	}
}

func (e *event) Close() error { return e.close() }
