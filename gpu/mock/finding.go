package mock

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
)

// A Kind is a class of mistakes. As an error, it matches its findings under [errors.Is].
type Kind string

// The kinds of finding.
const (
	Race          Kind = "race"           // two accesses to a byte, one of them a write, that nothing orders
	UseAfterFree  Kind = "use-after-free" // of memory, a stream or an event; or a Free that is not ordered after a use
	OutOfBounds   Kind = "out-of-bounds"  // an address that lies in no allocation, or a range that leaves one
	DoubleDestroy Kind = "double-destroy" // a second Free or Close
	Leak          Kind = "leak"           // not released when the device was closed
)

func (k Kind) Error() string { return string(k) }

// A Finding is a mistake in the use of the device. Its message names the calls at fault.
type Finding struct {
	Kind    Kind
	Message string
}

func (f Finding) Error() string { return string(f.Kind) + ": " + f.Message }

// Unwrap returns the kind.
func (f Finding) Unwrap() error { return f.Kind }

// maxFindings is for each kind, so that a flood of one does not hide another.
const maxFindings = 16

// Findings returns the mistakes seen so far, oldest first, and at most 16 of a kind. Work that has not
// run may hold more: call [Device.Drain] or [Device.Close] first.
func (d *Device) Findings() []Finding {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.findings)
}

// Err returns the findings as one error, or nil.
func (d *Device) Err() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.err()
}

func (d *Device) err() error {
	var all []error
	for _, f := range d.findings {
		all = append(all, f)
	}
	return errors.Join(all...)
}

func (d *Device) report(kind Kind, message string) {
	f, count := Finding{kind, message}, 0
	for _, old := range d.findings {
		if old == f {
			return
		}
		if old.Kind == kind {
			count++
		}
	}
	if count < maxFindings {
		d.findings = append(d.findings, f)
	}
}

// refuse reports a finding, and returns it as the error of the call that made it.
func (d *Device) refuse(cause error, kind Kind, message string) error {
	d.report(kind, message)
	return fmt.Errorf("mock: %w: %w", cause, Finding{kind, message})
}

// A site is where a call came from. It has two frames because the first is often in a library.
type site [2]uintptr

// here returns the site of the call to its caller. It is the largest cost of most calls.
func here() (s site) {
	runtime.Callers(3, s[:])
	return s
}

// outside returns the site of the call into this package or package gpu, from any depth. It is slow.
func outside() (s site) {
	pc, _, _, _ := runtime.Caller(0)
	self := strings.TrimSuffix(runtime.FuncForPC(pc).Name(), "outside") // .../gpu/mock.
	parent := path.Dir(self) + "."
	for skip := 2; runtime.Callers(skip, s[:]) > 0; skip++ {
		frame, _ := runtime.CallersFrames(s[:1]).Next()
		if !strings.HasPrefix(frame.Function, self) && !strings.HasPrefix(frame.Function, parent) {
			break
		}
	}
	return s
}

func (s site) String() string {
	frames := runtime.CallersFrames(s[:])
	first, _ := frames.Next()
	text := fmt.Sprintf("%s:%d", path.Base(first.File), first.Line)
	second, _ := frames.Next()
	if second.File == "" || strings.HasPrefix(second.Function, "runtime.") || strings.HasPrefix(second.Function, "testing.") {
		return text
	}
	return fmt.Sprintf("%s (from %s:%d)", text, path.Base(second.File), second.Line)
}
