package cuda

import (
	"fmt"
	"unsafe"

	"github.com/allocheck/allocheck/gpu"
)

var errFreed = invalid("the memory has been freed")

func badSize(size int) error { return invalid(fmt.Sprintf("a size of %d", size)) }

// Alloc implements [gpu.Device].
func (d *Device) Alloc(size int) (gpu.Ptr, error) {
	if size <= 0 {
		return 0, badSize(size)
	}
	o := &object{destroy: cuMemFree, stale: errFreed}
	if err := d.create(o, cuMemAlloc, uintptr(size)); err != nil {
		return 0, err
	}
	return gpu.Ptr(o.handle), nil
}

// Free implements [gpu.Device].
func (d *Device) Free(p gpu.Ptr) error {
	d.mu.Lock()
	o, closed := d.memory[p], d.objects == nil
	d.mu.Unlock()
	switch {
	case closed:
		return errDeviceClosed
	case o == nil:
		return invalid(fmt.Sprintf("no live allocation starts at %v", p))
	}
	return o.close()
}

type pinned struct {
	object
	size int
}

// AllocPinned implements [gpu.Device].
func (d *Device) AllocPinned(size int) (gpu.Pinned, error) {
	if size <= 0 {
		return gpu.Pinned{}, badSize(size)
	}
	p := &pinned{object{destroy: cuMemFreeHost, stale: errFreed}, size}
	if err := d.create(&p.object, cuMemHostAlloc, uintptr(size), 0); err != nil {
		return gpu.Pinned{}, err
	}
	return gpu.NewPinned(p, size), nil
}

// FreePinned implements [gpu.Device].
func (d *Device) FreePinned(p gpu.Pinned) error {
	own, _, err := d.pinned(p)
	if err != nil {
		return err
	}
	if p.Len() != own.size {
		return invalid("only a whole allocation of pinned memory can be freed")
	}
	return own.close()
}

func (d *Device) pinned(p gpu.Pinned) (own *pinned, address uintptr, err error) {
	host, off := p.Host()
	own, ok := host.(*pinned)
	if !ok || own.device != d {
		return nil, 0, invalid("the pinned memory is not this device's")
	}
	return own, own.handle + uintptr(off), nil
}

// Access implements [gpu.Host]. It panics on freed memory, where the process would otherwise die.
func (p *pinned) Access(off, size int, _ bool) []byte {
	if err := p.acquire(); err != nil {
		panic(err)
	}
	defer p.done()
	// The handle is the address of memory outside Go's heap, which the collector leaves alone.
	start := *(**byte)(unsafe.Pointer(&p.handle))
	return unsafe.Slice(start, p.size)[off : off+size]
}
