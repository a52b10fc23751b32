package cuda

import (
	"bytes"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/allocheck/allocheck/gpu"
)

// A primary is a GPU's primary context. It is retained once and never released, because the last
// release resets the GPU's state and the next retain takes a large part of a second.
//
// Here and throughout the package, unsafe serves only to pass the driver the address of a Go
// variable for the length of a call, unless a comment says otherwise.
type primary struct {
	device int32
	handle uintptr
	name   string

	mu      sync.Mutex // guards kernels
	kernels map[kernelKey]*kernel
}

var primaries = struct {
	sync.Mutex
	byOrdinal map[int]*primary
}{byOrdinal: map[int]*primary{}}

func primaryOf(ordinal int) (*primary, error) {
	if err := load(); err != nil {
		return nil, err
	}
	primaries.Lock()
	defer primaries.Unlock()
	if p := primaries.byOrdinal[ordinal]; p != nil {
		return p, nil
	}
	var count int32
	if err := cuDeviceGetCount.call(uintptr(unsafe.Pointer(&count))); err != nil {
		return nil, noDevice(err)
	}
	if ordinal < 0 || ordinal >= int(count) {
		return nil, fmt.Errorf("cuda: %w: GPU %d is asked for, and the driver has %d", gpu.ErrNoDevice, ordinal, count)
	}
	p, err := retain(ordinal)
	if err != nil {
		return nil, noDevice(err)
	}
	primaries.byOrdinal[ordinal] = p
	return p, nil
}

func retain(ordinal int) (*primary, error) {
	p := &primary{kernels: map[kernelKey]*kernel{}}
	if err := cuDeviceGet.call(uintptr(unsafe.Pointer(&p.device)), uintptr(ordinal)); err != nil {
		return nil, err
	}
	var name [256]byte
	if err := cuDeviceGetName.call(uintptr(unsafe.Pointer(&name)), uintptr(len(name)), uintptr(p.device)); err != nil {
		return nil, err
	}
	p.name = fmt.Sprintf("cuda:%d (%s)", ordinal, goString(name[:]))
	return p, cuDevicePrimaryCtxRetain.call(uintptr(unsafe.Pointer(&p.handle)), uintptr(p.device))
}

// call calls f in the context. The current context belongs to the OS thread, which a goroutine may
// leave at any moment and which another GPU's calls share, so it is set each time.
//
//go:uintptrescapes
func (p *primary) call(f function, args ...uintptr) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cuCtxSetCurrent.call(p.handle); err != nil {
		return err
	}
	return f.call(args...)
}

func goString(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }
