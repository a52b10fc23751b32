package mock

import (
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/gpu"
)

// ErrInjected is wrapped by every error that a [Fault] causes.
var ErrInjected = errors.New("injected fault")

// A Call is a kind of call that can be made to fail.
type Call uint8

// The kinds of call. Stored scripts hold these numbers.
const (
	AnyCall Call = iota
	CallAlloc
	CallFree
	CallAllocPinned
	CallFreePinned
	CallNewStream
	CallNewEvent
	CallCopyToDevice
	CallCopyToHost
	CallCopy
	CallMemset
	CallLaunch
	CallRecord
	CallWait
	CallDone        // of a stream or an event
	CallSynchronize // of a stream, an event or the device
	CallClose       // of a stream or an event
	NumCalls
)

var callNames = [NumCalls]string{
	"any call", "Alloc", "Free", "AllocPinned", "FreePinned", "NewStream", "NewEvent", "CopyToDevice",
	"CopyToHost", "Copy", "Memset", "Launch", "Record", "Wait", "Done", "Synchronize", "Close",
}

func (c Call) String() string {
	if c >= NumCalls {
		return fmt.Sprintf("Call(%d)", uint8(c))
	}
	return callNames[c]
}

// A Fault makes one call fail and have no effect. If that call allocates memory, the error also
// wraps [gpu.ErrNoMemory]. If it releases something, it may be tried again, and is no leak if it is not.
type Fault struct {
	Call Call
	Nth  int // counting from the call to Fail: 1 is the next, and so is anything less
	// Sticky loses the device. Work that has not run never does, and this call and every later one
	// return an error that wraps [gpu.ErrLost]. Calls that release something do so all the same.
	Sticky bool
}

// Fail arms a fault, beside any that are armed already.
func (d *Device) Fail(f Fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.faults = append(d.faults, f)
}

// Disarm drops the faults that have not fired. A lost device stays lost.
func (d *Device) Disarm() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.faults = nil
}

// Injected returns how many calls a fault has fired in.
func (d *Device) Injected() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.injected
}

// Calls returns how many calls of a kind have been made, so that a test can fail each in turn, or
// show that a path never synchronises.
func (d *Device) Calls(c Call) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.calls[c]
}

// Lost reports whether a sticky fault has fired.
func (d *Device) Lost() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.lost != nil
}

// inject counts a call against each armed fault, and returns the error of those that are due.
func (d *Device) inject(c Call) error {
	var due, sticky bool
	armed := d.faults[:0]
	for _, f := range d.faults {
		if f.Call == c || f.Call == AnyCall {
			if f.Nth <= 1 {
				due, sticky = true, sticky || f.Sticky
				continue
			}
			f.Nth--
		}
		armed = append(armed, f)
	}
	d.faults = armed
	if !due {
		return nil
	}
	d.injected++
	switch {
	case sticky:
		d.lose(fmt.Errorf("mock: %w: %w in %v", gpu.ErrLost, ErrInjected, c))
		return d.lost
	case c == CallAlloc || c == CallAllocPinned:
		return fmt.Errorf("mock: %v: %w: %w", c, gpu.ErrNoMemory, ErrInjected)
	}
	return fmt.Errorf("mock: %v: %w", c, ErrInjected)
}

// lose drops all work. None can touch memory from now on, so the host is ordered after it.
func (d *Device) lose(err error) {
	d.lost, d.host, d.pending = err, d.everything(), 0
	for _, l := range d.timelines {
		l.first, l.last, l.finished = nil, nil, l.submitted
	}
	d.wake()
}
