package mock

import (
	"context"

	"github.com/allocheck/allocheck/gpu"
)

type event struct {
	handle
	device *Device
	goal   clock // the work that it stands for
	polls  int
}

// NewEvent implements [gpu.Device].
func (d *Device) NewEvent() (gpu.Event, error) {
	at := here()
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.enter(CallNewEvent); err != nil {
		return nil, err
	}
	e := &event{handle: handle{kind: "event", number: d.events, made: at}, device: d}
	d.events++
	d.hold(&e.handle)
	return e, nil
}

func (e *event) Done() (bool, error) {
	e.device.mu.Lock()
	defer e.device.mu.Unlock()
	if err := e.device.use(CallDone, &e.handle); err != nil {
		return false, err
	}
	return e.device.poll(e.goal, &e.polls), nil
}

func (e *event) Synchronize(ctx context.Context) error {
	e.device.mu.Lock()
	defer e.device.mu.Unlock()
	if err := e.device.use(CallSynchronize, &e.handle); err != nil {
		return err
	}
	return e.device.await(ctx, e.goal)
}

func (e *event) Close() error {
	at := here()
	e.device.mu.Lock()
	defer e.device.mu.Unlock()
	_, err := e.device.release(CallClose, &e.handle, at)
	return err
}
