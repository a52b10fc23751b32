// Package mock is a [gpu.Device] in pure Go that finds ordering bugs in the code that uses it.
//
// Work is deferred, and runs during later calls in a seeded order that the streams and events allow,
// so a missing wait gives wrong bytes. Fresh memory holds [Poison]. The device starts no goroutine
// and reads no clock: it works under testing/synctest, and with one goroutine a seed repeats a run.
//
// Whatever the bytes, it also reports accesses that nothing orders. Each stream counts its work, and
// each piece of work carries a vector clock: how much of every stream is certain to come before it.
// Each byte range of an allocation remembers its last write and the reads since. These records
// belong to the allocation, so they outlive the blocks that a pool carves from it. Pinned memory is
// judged when a copy is submitted, and device memory when the work runs, since only then does a
// kernel say what it touches.
//
// The host is one party: once any goroutine has seen work finish, all have. Races among goroutines
// are left to Go's race detector. Time, occupancy and the threads within a kernel are not modelled.
// Nor are kernels that touch pinned memory.
//
// The mock judges the calls that were made. Code that branches on Done makes other calls under
// another schedule, so run it with several seeds.
package mock

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/allocheck/allocheck/gpu"
)

// A Device is a mock device. Make one with [New]: the zero Device is closed.
type Device struct {
	config

	mu       sync.Mutex // guards the rest, and all that belongs to the device
	rand     rand.PCG
	open     bool
	lost     error
	findings []Finding
	faults   []Fault
	injected int
	calls    [NumCalls]int

	timelines []*timeline
	host      clock         // the work that the host has seen finish
	serial    uint64        // work submitted so far
	pending   int           // how much of it has not run
	progress  chan struct{} // closed when work runs; nil while nobody waits

	memory  []*memory // on the device, in order of address, with some that are freed
	freed   int       // how many of those are freed
	next    gpu.Ptr
	used    [2]uint64 // on the device, and pinned
	handles handle    // head of the ring of all that has yet to be released
	streams int       // made so far, to number them from 0
	events  int
}

var _ gpu.Device = (*Device)(nil)

type config struct {
	seed      uint64
	limit     uint64
	order     Order
	manual    bool
	freeWaits bool
}

// An Option configures a device.
type Option func(*config)

// Seed chooses the schedule. The default is 0.
func Seed(n uint64) Option { return func(c *config) { c.seed = n } }

// Memory sets how many bytes of device memory there are, and as many again of pinned memory. The
// default is 1 GiB. An allocation takes Go memory only once it is touched.
func Memory(bytes uint64) Option { return func(c *config) { c.limit = bytes } }

// Schedule says when work runs. The default is [Mixed].
func Schedule(o Order) Option { return func(c *config) { c.order = o } }

// Manual stops the device from running work by itself, until it is closed. Only [Device.Step] and
// [Device.Drain] run any, and Synchronize blocks until they have. It is for tests that need a
// goroutine to be caught waiting.
func Manual() Option { return func(c *config) { c.manual = true } }

// FreeWaits makes Free and FreePinned wait for all the work submitted so far, as CUDA's may. They still order
// nothing. With [Manual], it shows whether a call that frees memory keeps its deadline.
func FreeWaits() Option { return func(c *config) { c.freeWaits = true } }

// New returns a fresh device.
func New(opts ...Option) *Device {
	d := &Device{config: config{limit: 1 << 30}, open: true, next: firstAddress}
	for _, opt := range opts {
		if opt != nil {
			opt(&d.config)
		}
	}
	d.rand.Seed(d.seed, 0x9e3779b97f4a7c15)
	d.handles.prev, d.handles.next = &d.handles, &d.handles
	return d
}

// Name implements [gpu.Device].
func (d *Device) Name() string { return fmt.Sprintf("mock (seed %d)", d.seed) }

// Synchronize implements [gpu.Device].
func (d *Device) Synchronize(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.enter(CallSynchronize); err != nil {
		return err
	}
	return d.await(ctx, d.everything())
}

// Close runs the work that is left, reports what was never released, and returns [Device.Err].
func (d *Device) Close() error {
	at := here()
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.open {
		return d.refuse(gpu.ErrClosed, DoubleDestroy, "the device is closed again at "+at.String())
	}
	d.finish(d.everything())
	d.open = false
	for h := d.handles.next; h != &d.handles; h = h.next {
		if !h.excused {
			d.report(Leak, fmt.Sprintf("%v, made at %v, is never released", h, h.made))
		}
	}
	return d.err()
}

// enter begins a call: it gives work its chance to run, and returns the error that the call must give.
func (d *Device) enter(c Call) error {
	d.calls[c]++
	d.calls[AnyCall]++
	if !d.open {
		return fmt.Errorf("mock: %v: the device is %w", c, gpu.ErrClosed)
	}
	if d.lost != nil {
		return d.lost
	}
	d.advance()
	return d.inject(c)
}

// A handle is something that must be released exactly once.
type handle struct {
	kind       string
	number     int // of a stream or event
	size       int // of memory
	made, gone site
	released   bool
	excused    bool // an injected fault stopped its release, so it is no leak
	prev, next *handle
}

func (h *handle) String() string {
	if h.size > 0 {
		return fmt.Sprintf("%s of %d bytes", h.kind, h.size)
	}
	return fmt.Sprintf("%s %d", h.kind, h.number)
}

func (d *Device) hold(h *handle) {
	h.prev, h.next = d.handles.prev, &d.handles
	h.prev.next, h.next.prev = h, h
}

// release is a whole call that releases h, and reports whether it did. A lost device still lets go.
func (d *Device) release(c Call, h *handle, at site) (bool, error) {
	if h.released {
		cause := gpu.ErrClosed
		if h.size > 0 {
			cause = gpu.ErrInvalid
		}
		return false, d.refuse(cause, DoubleDestroy, fmt.Sprintf("%v is released at %v, and again at %v", h, h.gone, at))
	}
	err := d.enter(c)
	if err != nil && !errors.Is(err, gpu.ErrLost) {
		h.excused = true
		return false, err
	}
	h.released, h.gone = true, at
	h.prev.next, h.next.prev = h.next, h.prev
	h.prev, h.next = nil, nil
	return true, err
}

// use begins a call on a stream or event.
func (d *Device) use(c Call, h *handle) error {
	if err := d.enter(c); err != nil {
		return err
	}
	return d.alive(c, h)
}

func (d *Device) alive(c Call, h *handle) error {
	if !h.released {
		return nil
	}
	return d.refuse(gpu.ErrClosed, UseAfterFree, fmt.Sprintf("%v at %v uses %v, closed at %v", c, outside(), h, h.gone))
}

func invalid(c Call, why string) error {
	return fmt.Errorf("mock: %v: %w: %s", c, gpu.ErrInvalid, why)
}
