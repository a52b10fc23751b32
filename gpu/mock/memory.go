package mock

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/allocheck/allocheck/gpu"
)

// Poison fills fresh memory, and pinned memory that has been freed.
const Poison = 0xdb

const (
	firstAddress = gpu.Ptr(0x7f00_0000_0000) // past 32 bits, as on hardware
	guard        = gpu.Align                 // at least this much lies unused after each allocation
	maxFreed     = 256                       // freed allocations that are certain to be remembered
)

// A memory is one allocation. Addresses are never used twice, so a stale one is always noticed.
type memory struct {
	handle
	device *Device
	base   gpu.Ptr // 0 if it is pinned
	data   []byte  // nil until it is touched
	shadow shadow
}

// An extent is a range of an allocation.
type extent struct {
	*memory
	from, to int
}

func (e extent) String() string {
	return fmt.Sprintf("[%d, %d) of the %v made at %v", e.from, e.to, &e.handle, e.made)
}

func (e extent) bytes() []byte {
	if e.data == nil {
		e.data = bytes.Repeat([]byte{Poison}, e.size)
	}
	return e.data[e.from:e.to:e.to]
}

// Alloc implements [gpu.Device].
func (d *Device) Alloc(size int) (gpu.Ptr, error) {
	at := here()
	d.mu.Lock()
	defer d.mu.Unlock()
	m, err := d.allocate(CallAlloc, "device memory", size, &d.used[0], at)
	if err != nil {
		return 0, err
	}
	m.base = d.next
	d.next += (gpu.Ptr(size) + guard + gpu.Align - 1) &^ (gpu.Align - 1)
	d.memory = append(d.memory, m)
	return m.base, nil
}

// AllocPinned implements [gpu.Device].
func (d *Device) AllocPinned(size int) (gpu.Pinned, error) {
	at := here()
	d.mu.Lock()
	defer d.mu.Unlock()
	m, err := d.allocate(CallAllocPinned, "pinned memory", size, &d.used[1], at)
	if err != nil {
		return gpu.Pinned{}, err
	}
	return gpu.NewPinned(m, size), nil
}

func (d *Device) allocate(c Call, kind string, size int, used *uint64, at site) (*memory, error) {
	if err := d.enter(c); err != nil {
		return nil, err
	}
	if size <= 0 {
		return nil, invalid(c, fmt.Sprintf("a size of %d", size))
	}
	if left := d.limit - *used; uint64(size) > left {
		return nil, fmt.Errorf("mock: %v: %w: %d bytes asked for, and %d left", c, gpu.ErrNoMemory, size, left)
	}
	*used += uint64(size)
	m := &memory{handle: handle{kind: kind, size: size, made: at}, device: d}
	d.hold(&m.handle)
	return m, nil
}

// Free implements [gpu.Device].
func (d *Device) Free(p gpu.Ptr) error {
	at := here()
	d.mu.Lock()
	defer d.mu.Unlock()
	m := d.below(p)
	if m == nil || m.base != p {
		return d.refuse(gpu.ErrInvalid, OutOfBounds, fmt.Sprintf("Free at %v is given %v, where no live allocation starts", at, p))
	}
	freed, err := d.free(CallFree, m, &d.used[0], at)
	if freed {
		m.data = nil
		d.countFreed()
	}
	return err
}

// FreePinned implements [gpu.Device].
func (d *Device) FreePinned(p gpu.Pinned) error {
	at := here()
	d.mu.Lock()
	defer d.mu.Unlock()
	e, err := d.pinned(CallFreePinned, p)
	if err != nil {
		return err
	}
	if e.to-e.from != e.size {
		return d.refuse(gpu.ErrInvalid, OutOfBounds, fmt.Sprintf("FreePinned at %v is given only %v", at, e))
	}
	freed, err := d.free(CallFreePinned, e.memory, &d.used[1], at)
	if freed {
		fill(e.data, Poison)
	}
	return err
}

func (d *Device) free(c Call, m *memory, used *uint64, at site) (bool, error) {
	freed, err := d.release(c, &m.handle, at)
	if !freed {
		return false, err
	}
	if other, ok := m.shadow.conflict(0, m.size, true, d.host); ok {
		d.report(UseAfterFree, fmt.Sprintf("%v at %v is not ordered after %v, which %s %v",
			c, at, other.work, verb(other.write), extent{m, other.from, other.to}))
	}
	m.shadow = nil
	if d.freeWaits {
		_ = d.reach(context.Background(), d.everything()) // only a context's end is an error
	}
	*used -= uint64(m.size)
	return true, err
}

// countFreed counts a freed allocation, and in time forgets the oldest, so that a long test stays small.
func (d *Device) countFreed() {
	if d.freed++; d.freed < 2*maxFreed+len(d.memory)/2 {
		return
	}
	d.memory = slices.DeleteFunc(d.memory, func(m *memory) bool {
		forget := m.released && d.freed > maxFreed
		if forget {
			d.freed--
		}
		return forget
	})
}

// below returns the last allocation that starts at or before p, or nil.
func (d *Device) below(p gpu.Ptr) *memory {
	if i := sort.Search(len(d.memory), func(i int) bool { return d.memory[i].base > p }); i > 0 {
		return d.memory[i-1]
	}
	return nil
}

// resolve finds the live device memory that w uses, or reports that there is none.
func (d *Device) resolve(w *work, p gpu.Ptr, size int) (extent, error) {
	m := d.below(p)
	if m == nil || p-m.base >= gpu.Ptr(m.size)+guard {
		return extent{}, d.refuse(gpu.ErrInvalid, OutOfBounds, fmt.Sprintf("%v uses %d bytes at %v, which is in no live allocation", w, size, p))
	}
	if off := uint64(p - m.base); size < 0 || off+uint64(size) > uint64(m.size) {
		return extent{}, d.refuse(gpu.ErrInvalid, OutOfBounds, fmt.Sprintf("%v uses %d bytes at offset %d of the %v made at %v", w, size, off, &m.handle, m.made))
	}
	e := extent{m, int(p - m.base), int(p-m.base) + size}
	return e, d.live(w, e)
}

func (d *Device) live(w *work, e extent) error {
	if !e.released {
		return nil
	}
	return d.refuse(gpu.ErrInvalid, UseAfterFree, fmt.Sprintf("%v uses %v, freed at %v", w, e, e.gone))
}

func (d *Device) pinned(c Call, p gpu.Pinned) (extent, error) {
	host, off := p.Host()
	m, ok := host.(*memory)
	if !ok || m.device != d {
		return extent{}, invalid(c, "the pinned memory is not this device's")
	}
	return extent{m, off, off + p.Len()}, nil
}

// Access implements [gpu.Host]. It leaves no record: all work submitted later is ordered after it.
func (m *memory) Access(off, size int, write bool) []byte {
	d, e := m.device, extent{m, off, off + size}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.advance()
	if m.released {
		d.report(UseAfterFree, fmt.Sprintf("the host at %v %s %v, freed at %v", outside(), verb(write), e, m.gone))
	} else if other, ok := m.shadow.conflict(e.from, e.to, write, d.host); ok {
		d.race("the host at "+outside().String(), write, m, other)
	}
	return e.bytes()
}

// touch judges an access by w, and records it.
func (d *Device) touch(w *work, e extent, write bool) {
	if other, ok := e.shadow.conflict(e.from, e.to, write, w); ok {
		d.race(w.String(), write, e.memory, other)
	}
	e.shadow.record(e.from, e.to, write, w)
}

func (d *Device) race(who string, write bool, m *memory, other access) {
	d.report(Race, fmt.Sprintf("nothing orders %s, which %s, with %v, which %s: %v",
		who, verb(write), other.work, verb(other.write), extent{m, other.from, other.to}))
}

func verb(write bool) string {
	if write {
		return "writes"
	}
	return "reads"
}
