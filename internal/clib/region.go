package clib

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"runtime"

	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/malloc/cmem"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	// junk is what a new region holds, and the bytes after it: an allocator may not count on zeroes.
	junk = 0xa5
	// margin is how many bytes after a region are checked for stray writes. The page before the region faults.
	margin = 1 << 14
	// Of a larger region, only this much at each end is made junk.
	mostJunk = 1 << 20
)

// A regionMemory is the memory in which one instance after another has its region.
type regionMemory struct {
	lib    *library
	memory []byte
}

func newRegionMemory(lib *library, capacity, align uint64) (*regionMemory, error) {
	if capacity > math.MaxInt/4 || align > math.MaxInt/4 {
		return nil, fmt.Errorf("a region of %d bytes, aligned to %d, does not fit in the address space", capacity, align)
	}
	memory, err := mapGuarded(int(capacity)+margin, int(align))
	if err != nil {
		return nil, fmt.Errorf("cannot map a region of %d bytes: %w", capacity, err)
	}
	return &regionMemory{lib: lib, memory: memory}, nil
}

func fillWithJunk(b []byte) {
	b[0] = junk
	for done := 1; done < len(b); {
		done += copy(b[done:], b[:done])
	}
}

// open returns the allocator's handle, which is 0 if it cannot work in so small a region.
func (m *regionMemory) open(capacity int) (heap uintptr, a *allocator) {
	fillWithJunk(m.memory[:min(capacity, mostJunk)])
	fillWithJunk(m.memory[max(capacity-mostJunk, min(capacity, mostJunk)) : capacity+margin])
	heap = m.lib.region.open.call(cmem.Address(m.memory), uintptr(capacity))
	m.checkMargin(capacity)
	return heap, m.lib.regionAllocator(heap, m.memory[:capacity])
}

func (m *regionMemory) checkMargin(capacity int) {
	if after := m.memory[capacity : capacity+margin]; bytes.Count(after, []byte{junk}) != margin {
		at := 0
		for at < margin-1 && after[at] == junk {
			at++
		}
		panic(blockdef.RuleBounds.Broke("the allocator wrote to offset %d, past the end of its region of %d bytes", capacity+at, capacity))
	}
}

func newRegionTarget(lib *library, o *Options) (machine.Target, error) {
	p := o.promises(false)
	if p.Bounded && p.MaxSize == 0 {
		p.MaxSize = math.MaxUint
	}
	var m *regionMemory
	refused := false
	target := blocks.ForLibrary(p, func(capacity uint64) (blocks.Ranges[block], error) {
		runtime.LockOSThread() // allocators keep caches by thread, and a script must meet the same one again
		heap, r := m.ranges(int(capacity))
		if refused = heap == 0; refused && (p.Fit != blocks.NoFit || !p.Bounded) {
			return r, errors.New("allocheck_open returned NULL, so --min-capacity is too low")
		}
		return r, nil
	})
	spec, err := target.Spec()
	if err == nil {
		m, err = newRegionMemory(lib, spec.Params[script.Capacity].Max, max(p.MaxAlign, p.Align))
	}
	return &lossy{Target: target, lib: lib, counter: unopenedCounter, lost: func() bool { return refused }}, err
}

// ranges opens an instance with all the functions that the library has.
func (m *regionMemory) ranges(capacity int) (heap uintptr, r blocks.Ranges[block]) {
	heap, a := m.open(capacity)
	if r = a.ranges(); heap == 0 {
		return 0, r
	}
	f := &m.lib.region
	if f.reset != 0 {
		r.Reset = func() { f.reset.call(heap) }
	}
	r.Close = func() error {
		if f.close != 0 {
			f.close.call(heap)
		}
		m.checkMargin(capacity)
		return nil
	}
	return heap, r
}
