// Package gpu is the interface to a device that works asynchronously: memory on the device and pinned
// on the host, streams of work, and the events that order one stream after another.
//
// Package gpu/mock implements it in Go and finds ordering bugs, gpu/cuda implements it with NVIDIA's
// driver, and gpu/gputest checks an implementation.
//
// The work on one stream runs in the order in which it was submitted. Nothing else is ordered
// unless the program orders it: a stream by [Stream.Wait], and the host by a Synchronize that
// returns nil or a Done that returns true. What the host submits after such a call comes after that
// work too. Freeing memory and closing a stream or an event order nothing.
//
// Every method is safe for concurrent use. A call that fails has submitted nothing.
package gpu

import (
	"context"
	"errors"
	"fmt"
)

var (
	// ErrNoDevice means that there is no driver, or that it has no such device.
	ErrNoDevice = errors.New("no device")
	// ErrNoMemory means that the device, or the host's pinned memory, is exhausted.
	ErrNoMemory = errors.New("out of memory")
	// ErrInvalid means a bad size or address, or a handle that belongs to another device.
	ErrInvalid = errors.New("invalid argument")
	// ErrClosed means that the device, stream or event has been closed.
	ErrClosed = errors.New("closed")
	// ErrLost means a sticky error: the device runs no more work, and any later call may return it.
	// Free, FreePinned and Close should still be called, for what they hold on the host.
	ErrLost = errors.New("device lost")
)

// Align divides every address that [Device.Alloc] returns.
const Align = 256

// A Ptr is an address in device memory. The host cannot follow it. Zero is no address.
type Ptr uint64

// Add returns the address n bytes further on.
func (p Ptr) Add(n int) Ptr { return p + Ptr(n) }

func (p Ptr) String() string { return fmt.Sprintf("%#x", uint64(p)) }

// A Device owns memory, streams and events.
type Device interface {
	// Name describes the device to a person.
	Name() string

	// Alloc returns device memory that is not cleared. The size must be above 0.
	Alloc(size int) (Ptr, error)
	// Free takes what Alloc returned. Work that uses the memory must be known to have finished.
	// It may wait for all of the device's work, as CUDA's does.
	Free(p Ptr) error
	// AllocPinned returns host memory that is not cleared. The size must be above 0.
	AllocPinned(size int) (Pinned, error)
	// FreePinned takes what AllocPinned returned, and is like Free in all else.
	FreePinned(p Pinned) error

	// NewStream returns a stream that is ordered with no other.
	NewStream() (Stream, error)
	// NewEvent returns an event that is done until it is first recorded.
	NewEvent() (Event, error)

	// Synchronize waits for the work submitted so far to every stream, closed ones too.
	Synchronize(ctx context.Context) error
	// Close releases the device. Memory, streams and events should be released first.
	Close() error
}

// A Stream is a sequence of work. The methods that submit work return before it has run, and perhaps
// before it has started. Work on 0 bytes is allowed, and does nothing. Streams can be compared with ==.
type Stream interface {
	// CopyToDevice copies all of src. The host must not write src until the copy has finished.
	CopyToDevice(dst Ptr, src Pinned) error
	// CopyToHost fills all of dst. The host must not touch dst until the copy has finished.
	CopyToHost(dst Pinned, src Ptr) error
	// Copy copies within the device. The two ranges must not overlap.
	Copy(dst, src Ptr, size int) error
	// Memset sets size bytes to value.
	Memset(dst Ptr, value byte, size int) error
	// Launch runs a kernel with one argument for each of its parameters. It does not keep args.
	Launch(k Kernel, grid Grid, args ...uint64) error

	// Record makes e stand for the work submitted to the stream so far, in place of what it stood
	// for. Earlier waits keep what they captured.
	Record(e Event) error
	// Wait puts the work submitted from now on after the work that e stands for now.
	// It does not make the host wait.
	Wait(e Event) error

	// Done reports whether the work submitted so far has finished.
	Done() (bool, error)
	// Synchronize waits for the work submitted so far. If ctx ends first, the work goes on.
	Synchronize(ctx context.Context) error
	// Close returns at once. Work that was submitted goes on.
	Close() error
}

// An Event stands for a point in a stream. Events can be compared with ==.
type Event interface {
	// Done reports whether the work that the event stands for has finished.
	Done() (bool, error)
	// Synchronize waits for the work that the event stands for now, whatever is recorded while it
	// waits. If ctx ends first, the work goes on.
	Synchronize(ctx context.Context) error
	// Close returns at once. Waits that were submitted still hold.
	Close() error
}

// A Kernel is code for a device. Each back end has its own way to make one, and launches no other's.
type Kernel interface {
	// Name is the kernel's name in messages.
	Name() string
}

// A Grid is the shape of a launch. A field that is 0 counts as 1.
type Grid struct {
	Blocks  int
	Threads int // in each block; at most 1024
}
