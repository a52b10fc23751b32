package defect

import (
	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/base/addr"
	"github.com/allocheck/allocheck/props"
)

const downwardMaxAlign = 64

// downward is an arena that hands out a buffer from its end, and resizes the newest block where it is.
type downward struct {
	self   downwardMethods
	memory []byte
	bottom int // where the newest block starts
}

type downwardMethods interface {
	// slide returns where the newest block, which ends at end, starts with a new size. That may be below 0.
	slide(end, size, align int) int
}

func downwardAllocator(replace func(*downward) downwardMethods) Allocator {
	return Allocator{
		Promises: props.Promises{
			MaxCapacity: 16 << 10, MaxAlign: downwardMaxAlign, NoZeroSize: true, Bounded: true, Full: allocators.ErrNoSpace, Recovers: true,
		},
		Heap: func(capacity int) (props.Heap, error) {
			d := &downward{memory: alignedBytes(capacity, downwardMaxAlign), bottom: capacity}
			d.self = replace(d)
			return props.Heap{
				Alloc: func(size int) ([]byte, error) { return d.alloc(size, 1) }, AllocAligned: d.alloc, ReallocAligned: d.realloc,
				Reset: func() { d.bottom = capacity }, Memory: d.memory,
			}, nil
		},
	}
}

func (d *downward) alloc(size, align int) ([]byte, error) {
	return d.take((d.bottom-size)&^(align-1), size, nil)
}

func (d *downward) realloc(b []byte, size, align int) ([]byte, error) {
	if int(addr.Of(b)-addr.Of(d.memory)) == d.bottom {
		return d.take(d.self.slide(d.bottom+len(b), size, align), size, b)
	}
	return d.take((d.bottom-size)&^(align-1), size, b)
}

func (d *downward) take(start, size int, contents []byte) ([]byte, error) {
	if start < 0 {
		return nil, allocators.ErrNoSpace
	}
	b := d.memory[start : start+size : start+size]
	d.bottom = start
	copy(b, contents)
	return b, nil
}

func (*downward) slide(end, size, align int) int { return (end - size) &^ (align - 1) }
