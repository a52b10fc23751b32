package blocks

import (
	"errors"

	"github.com/allocheck/allocheck/internal/base/addr"
)

// A slot is the index of a block in the machine's tables.
type slot = int32

// A driver calls the target, and keeps in each slot whatever the target needs back. Calls on
// different slots may run at once.
type driver interface {
	// reserve makes room for slots below n.
	reserve(n int)
	// alloc calls AllocAligned, or Alloc if align is 0. An error is a refusal.
	alloc(s slot, size, align uint64) error
	// allocAt takes an offset that includes Base.
	allocAt(s slot, offset, size uint64) error
	// realloc calls ReallocAligned, or Realloc if align is 0.
	realloc(s slot, size, align uint64) error
	free(s slot) error
	// locate returns a block's address, and its bytes if the host can reach them.
	locate(s slot) (uint64, []byte)
	// forget lets go of a slot's block, so that the collector can have it.
	forget(s slot)
	// release lets go of the instance.
	release()
}

// handles is the part of a driver that does not depend on the target.
type handles[H any] struct{ held []H }

func (h *handles[H]) reserve(n int) {
	if n > len(h.held) {
		h.held = append(h.held, make([]H, n-len(h.held))...)
	}
}

func (h *handles[H]) forget(s slot) { clear(h.held[s : s+1]) }

func (h *handles[H]) keep(s slot, handle H, err error) error {
	if err == nil {
		h.held[s] = handle
	}
	return err
}

func (h *handles[H]) forgetAll() {
	clear(h.held)
	h.held = h.held[:0]
}

type heapDriver struct {
	Heap
	handles[[]byte]
}

var errNilSlice = errors.New("it returned a nil slice")

func (d *heapDriver) alloc(s slot, size, align uint64) error {
	if align == 0 {
		b, err := d.Alloc(int(size))
		return d.keepSlice(s, size, b, err)
	}
	b, err := d.AllocAligned(int(size), int(align))
	return d.keepSlice(s, size, b, err)
}

func (*heapDriver) allocAt(slot, uint64, uint64) error { return errors.ErrUnsupported }

func (d *heapDriver) realloc(s slot, size, align uint64) error {
	if align == 0 {
		b, err := d.Realloc(d.held[s], int(size))
		return d.keepSlice(s, size, b, err)
	}
	b, err := d.ReallocAligned(d.held[s], int(size), int(align))
	return d.keepSlice(s, size, b, err)
}

func (d *heapDriver) keepSlice(s slot, size uint64, b []byte, err error) error {
	if err == nil && b == nil && size > 0 {
		return errNilSlice
	}
	return d.keep(s, b, err)
}

func (d *heapDriver) free(s slot) error { return d.Free(d.held[s]) }

func (d *heapDriver) locate(s slot) (uint64, []byte) { return addr.Of(d.held[s]), d.held[s] }

func (d *heapDriver) release() {
	d.Heap = Heap{}
	d.forgetAll()
}

type rangesDriver[H any] struct {
	Ranges[H]
	handles[H]
}

func (d *rangesDriver[H]) alloc(s slot, size, align uint64) error {
	if align == 0 {
		h, err := d.Alloc(size)
		return d.keep(s, h, err)
	}
	h, err := d.AllocAligned(size, align)
	return d.keep(s, h, err)
}

func (d *rangesDriver[H]) allocAt(s slot, offset, size uint64) error {
	h, err := d.AllocAt(offset, size)
	return d.keep(s, h, err)
}

func (d *rangesDriver[H]) realloc(s slot, size, _ uint64) error {
	h, err := d.Realloc(d.held[s], size)
	return d.keep(s, h, err)
}

func (d *rangesDriver[H]) free(s slot) error { return d.Free(d.held[s]) }

func (d *rangesDriver[H]) locate(s slot) (uint64, []byte) {
	if d.Bytes == nil {
		return d.Offset(d.held[s]), nil
	}
	return d.Offset(d.held[s]), d.Bytes(d.held[s])
}

func (d *rangesDriver[H]) release() {
	d.Ranges = Ranges[H]{}
	d.forgetAll()
}
