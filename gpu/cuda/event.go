package cuda

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/allocheck/allocheck/gpu"
)

var errEventClosed = fmt.Errorf("cuda: the event is %w", gpu.ErrClosed)

// An event has one of the driver's at a time. To record that again would change what a Synchronize is
// polling, so Record leaves one that is in use to its users, and takes a fresh one.
type event struct {
	device *Device

	mu      sync.Mutex // guards current, and is held while it is recorded; taken before Device.mu
	current *object
}

// NewEvent implements [gpu.Device].
func (d *Device) NewEvent() (gpu.Event, error) {
	o, err := d.createEvent()
	if err != nil {
		return nil, err
	}
	return &event{device: d, current: o}, nil
}

func (d *Device) createEvent() (*object, error) {
	o := &object{destroy: cuEventDestroy, stale: errEventClosed}
	return o, d.create(o, cuEventCreate, eventDisableTiming)
}

func (d *Device) ownEvent(e gpu.Event) (*event, error) {
	own, ok := e.(*event)
	if !ok || own.device != d {
		return nil, invalid("the event is not this device's")
	}
	return own, nil
}

// capture acquires the driver's event, which stands for the same work until it is released.
func (e *event) capture() (*object, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.current, e.current.acquire()
}

func (e *event) record(s *stream) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	old := e.current
	shared := old.inUse()
	if err := old.acquire(); err != nil {
		return err
	}
	defer old.done()
	if !shared {
		return s.call(cuEventRecord, old.handle, s.handle)
	}
	fresh, err := e.device.createEvent()
	if err == nil {
		err = fresh.acquire()
	}
	if err != nil {
		return err
	}
	defer fresh.done()
	unused := fresh
	if err = s.call(cuEventRecord, fresh.handle, s.handle); err == nil {
		e.current, unused = fresh, old
	}
	_ = unused.close() // it is acquired, so this fails only if closing the device has come first
	return err
}

func (e *event) Done() (bool, error) {
	o, err := e.capture()
	if err != nil {
		return false, err
	}
	defer o.done()
	return queried(e.device.primary.call(cuEventQuery, o.handle))
}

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
	o, err := e.capture()
	if err != nil {
		return err
	}
	defer o.done()
	if ctx.Done() == nil {
		return e.device.primary.call(cuEventSynchronize, o.handle)
	}
	for polls := 0; ; polls++ {
		if done, err := queried(e.device.primary.call(cuEventQuery, o.handle)); done || err != nil {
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

func (e *event) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.current.close()
}
