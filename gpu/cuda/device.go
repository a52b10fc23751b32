// Package cuda is a [gpu.Device] on NVIDIA's driver. It loads libcuda.so.1 at run time, so it needs
// neither cgo nor the toolkit. It works on Linux for amd64 and arm64; elsewhere [Open] fails.
//
// It has not run on hardware. Its tests use a stand-in driver compiled against NVIDIA's header.
//
// Devices use their GPU's primary context, as the CUDA runtime does, so addresses can be shared
// with other libraries in the process. A call leaves that context current on its thread. The
// context is kept for the life of the process. Streams are non-blocking, so the default stream
// orders nothing with them. After an error that wraps [gpu.ErrLost], only a new process can use the
// GPU again.
package cuda

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/allocheck/allocheck/gpu"
)

// A Device is one user's handle on a GPU. It keeps track of what it hands out, so that a handle that
// is stale or foreign gives an error and never reaches the driver. The zero Device is closed.
type Device struct {
	primary *primary

	mu      sync.Mutex           // guards the rest, and the state of each object
	objects map[*object]struct{} // nil once it is closed
	memory  map[gpu.Ptr]*object
}

var _ gpu.Device = (*Device)(nil)

// Open returns a handle on the GPU with the given number, counting from 0. Its error wraps
// [gpu.ErrNoDevice] and says what is missing. Only the first call for a GPU is slow.
func Open(ordinal int) (*Device, error) {
	p, err := primaryOf(ordinal)
	if err != nil {
		return nil, err
	}
	return &Device{primary: p, objects: map[*object]struct{}{}, memory: map[gpu.Ptr]*object{}}, nil
}

// Name implements [gpu.Device].
func (d *Device) Name() string {
	if d.primary == nil {
		return "cuda (not opened)"
	}
	return d.primary.name
}

// Synchronize implements [gpu.Device]. It waits for all the process's work in the primary context.
func (d *Device) Synchronize(ctx context.Context) error {
	if err := d.usable(); err != nil {
		return err
	}
	if ctx.Done() == nil {
		return d.primary.call(cuCtxSynchronize)
	}
	// A context cannot be polled. A call that is abandoned holds a thread until the work ends.
	result := make(chan error, 1)
	go func() { result <- d.primary.call(cuCtxSynchronize) }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return fmt.Errorf("cuda: Synchronize: %w", ctx.Err())
	}
}

// Close releases whatever the device still holds, and if there is any, waits for all work first.
func (d *Device) Close() error {
	d.mu.Lock()
	left := d.objects
	d.objects, d.memory = nil, nil
	d.mu.Unlock()
	if left == nil {
		return errDeviceClosed
	}
	if len(left) == 0 {
		return nil
	}
	first := d.primary.call(cuCtxSynchronize)
	for o := range left {
		if err := o.close(); first == nil && !errors.Is(err, o.stale) {
			first = err
		}
	}
	return first
}

var errDeviceClosed = fmt.Errorf("cuda: the device is %w", gpu.ErrClosed)

func (d *Device) usable() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.objects == nil {
		return errDeviceClosed
	}
	return nil
}

// An object is something of the driver's that must be destroyed once, and not during a call that
// uses it. Whoever lets go last destroys it, so that Close need not wait for a Synchronize.
type object struct {
	device  *Device
	handle  uintptr
	destroy function
	stale   error // what using it gives once it is closed

	closed bool
	users  int // calls in progress, and one for the owner
}

// create fills in o by a function whose first parameter receives the handle.
func (d *Device) create(o *object, f function, args ...uintptr) error {
	if err := d.usable(); err != nil {
		return err
	}
	var more [2]uintptr // C ignores arguments that it does not expect
	copy(more[:], args)
	if err := d.primary.call(f, uintptr(unsafe.Pointer(&o.handle)), more[0], more[1]); err != nil {
		return err
	}
	o.device, o.users = d, 1
	d.mu.Lock()
	closed := d.objects == nil
	if !closed {
		d.objects[o] = struct{}{}
		if f == cuMemAlloc {
			d.memory[gpu.Ptr(o.handle)] = o
		}
	}
	d.mu.Unlock()
	if closed {
		return errors.Join(errDeviceClosed, o.release())
	}
	return nil
}

// acquire keeps o in being until release.
func (o *object) acquire() error {
	o.device.mu.Lock()
	defer o.device.mu.Unlock()
	if o.closed {
		return o.stale
	}
	o.users++
	return nil
}

// inUse reports whether a call has acquired o.
func (o *object) inUse() bool {
	o.device.mu.Lock()
	defer o.device.mu.Unlock()
	return o.users > 1
}

func (o *object) release() error {
	o.device.mu.Lock()
	o.users--
	last := o.users == 0
	o.device.mu.Unlock()
	if !last {
		return nil
	}
	return o.device.primary.call(o.destroy, o.handle)
}

// done is release for a call that has a result of its own. Destroying fails only on a lost device,
// which the next call reports.
func (o *object) done() { _ = o.release() }

func (o *object) close() error {
	d := o.device
	d.mu.Lock()
	again := o.closed
	if !again {
		o.closed = true
		delete(d.objects, o)
		if o.destroy == cuMemFree {
			delete(d.memory, gpu.Ptr(o.handle))
		}
	}
	d.mu.Unlock()
	if again {
		return o.stale
	}
	return o.release()
}

// call calls f, whose arguments include o's handle.
//
//go:uintptrescapes
func (o *object) call(f function, args ...uintptr) error {
	if err := o.acquire(); err != nil {
		return err
	}
	defer o.done()
	return o.device.primary.call(f, args...)
}
