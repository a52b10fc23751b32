package main

import (
	"cmp"

	"pgregory.net/rapid"

	"github.com/allocheck/allocheck/internal/base/addr"
	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/props"
)

// The baseline: the rapid state machines that a careful user would write in half an hour. They know
// the target's promises, and use nothing of the harness.

// plainTest returns the test for a defect, or nil. It counts its calls to the target.
func plainTest(d defect.Defect) func(t *rapid.T, calls *int) {
	switch {
	case d.Allocator != nil && d.Allocator.Heap != nil && d.Allocator.Promises.MinCapacity > 1<<30:
		// It fills every block, which here would be gigabytes at each step.
	case d.Allocator != nil:
		return func(t *rapid.T, calls *int) { plainAllocator(t, d.Allocator, calls) }
	case d.Queue != nil:
		return func(t *rapid.T, calls *int) { plainQueue(t, d.Queue, calls) }
	}
	return nil
}

// A block is one of a heap, or a range.
type block struct {
	memory      []byte // nil for a range that the host cannot reach
	handle      uint64
	start, size uint64
	align       uint64
	fill        byte
}

// An allocator is a Heap or a Ranges. A nil function is one that it lacks.
type allocator struct {
	alloc, aligned func(size, align uint64) (block, error)
	realloc        func(b block, size uint64) (block, error)
	free           func(b block) error
	reset          func()
	validate       func() error
	close          func() error
	extra          []props.Action
	start, size    uint64 // of its region, if it has one
}

func fromHeap(t *rapid.T, h props.Heap) allocator {
	wrap := func(size uint64, memory []byte, err error) (block, error) {
		if err == nil && memory == nil {
			err = errRefused
		} else if err == nil && uint64(len(memory)) < size {
			t.Fatal("the block is short")
		}
		return block{memory: memory, start: addr.Of(memory), size: size}, err
	}
	a := allocator{reset: h.Reset, validate: h.Validate, close: h.Close, extra: h.Extra, start: addr.Of(h.Memory), size: uint64(len(h.Memory))}
	a.alloc = func(size, _ uint64) (block, error) { b, err := h.Alloc(int(size)); return wrap(size, b, err) }
	if h.AllocAligned != nil {
		a.aligned = func(size, align uint64) (block, error) {
			b, err := h.AllocAligned(int(size), int(align))
			return wrap(size, b, err)
		}
	}
	if h.Realloc != nil {
		a.realloc = func(old block, size uint64) (block, error) {
			b, err := h.Realloc(old.memory, int(size))
			return wrap(size, b, err)
		}
	}
	if h.Free != nil {
		a.free = func(b block) error { return h.Free(b.memory) }
	}
	return a
}

func fromRanges(r props.Ranges[uint64], capacity uint64, bounded bool) allocator {
	wrap := func(size, handle uint64, err error) (block, error) {
		if err != nil {
			return block{}, err
		}
		b := block{handle: handle, start: r.Offset(handle), size: size}
		if r.Bytes != nil {
			b.memory = r.Bytes(handle)
		}
		return b, nil
	}
	a := allocator{reset: r.Reset, validate: r.Validate, close: r.Close, start: r.Base, size: r.Size}
	if bounded {
		a.size = cmp.Or(r.Size, capacity)
	}
	a.alloc = func(size, _ uint64) (block, error) { h, err := r.Alloc(size); return wrap(size, h, err) }
	if r.AllocAligned != nil {
		a.aligned = func(size, align uint64) (block, error) {
			h, err := r.AllocAligned(size, align)
			return wrap(size, h, err)
		}
	}
	if r.Realloc != nil {
		a.realloc = func(old block, size uint64) (block, error) {
			h, err := r.Realloc(old.handle, size)
			return wrap(size, h, err)
		}
	}
	if r.Free != nil {
		a.free = func(b block) error { return r.Free(b.handle) }
	}
	return a
}
