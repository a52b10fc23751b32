package clib

import (
	"fmt"
	"math"

	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/malloc/cmem"
)

// An allocator is a malloc family or an open region, as calls on addresses. A nil call is one that
// it lacks. None but alloc is given NULL or a size of 0.
type allocator struct {
	alloc    func(size uintptr) uintptr
	aligned  func(size, align uintptr) uintptr
	realloc  func(at, size uintptr) uintptr
	free     func(at uintptr)
	validate func() error
	memory   []byte // its region, if it has one
}

// A block is the handle of a range.
type block struct{ at, size uintptr }

// ranges describes p to the machine for ranges, whose sizes reach the top of a size_t as those of
// a heap do not.
func (a *allocator) ranges() blocks.Ranges[block] {
	base := cmem.Address(a.memory)
	r := blocks.Ranges[block]{
		Alloc:    func(size uint64) (block, error) { return a.judgeBlock(a.alloc(uintptr(size)), size) },
		Offset:   func(b block) uint64 { return uint64(b.at - base) },
		Bytes:    func(b block) []byte { return cmem.Bytes(b.at, b.size, b.size) },
		Size:     uint64(len(a.memory)),
		Validate: a.validate,
	}
	if a.memory == nil {
		r.Size = math.MaxUint
	}
	if a.aligned != nil {
		r.AllocAligned = func(size, align uint64) (block, error) {
			return a.judgeBlock(a.aligned(uintptr(size), uintptr(align)), size)
		}
	}
	if a.realloc != nil {
		r.Realloc = func(b block, size uint64) (block, error) { return a.judgeBlock(a.resize(b.at, uintptr(size)), size) }
	}
	if a.free != nil {
		r.Free = func(b block) error {
			a.release(b.at)
			return nil
		}
	}
	return r
}

// resize is realloc, for any address and size.
func (a *allocator) resize(at, size uintptr) uintptr {
	switch {
	case size == 0:
		a.release(at)
		return 0
	case at == 0:
		return a.alloc(size)
	}
	return a.realloc(at, size)
}

// release is free, for any address.
func (a *allocator) release(at uintptr) {
	if at != 0 && a.free != nil {
		a.free(at)
	}
}

// judgeBlock judges a block's bounds itself, since no slice can be made of one that is far outside them.
func (a *allocator) judgeBlock(at uintptr, size uint64) (block, error) {
	start, room := uint64(at-cmem.Address(a.memory)), uint64(len(a.memory))
	switch {
	case size == 0:
	case at == 0:
		return block{}, cmem.ErrNull
	case a.memory == nil && (at < cmem.LowestPointer || size > math.MaxInt || at+uintptr(size) < at):
		panic(blockdef.RuleBounds.Broke("it granted %d bytes at %#x, and the process has no such memory", size, at))
	case a.memory != nil && (start > room || size > room-start):
		panic(blockdef.RuleBounds.Broke("it granted %d bytes at offset %d, in a region of %d", size, int64(start), room))
	}
	return block{at, uintptr(size)}, nil
}

// mallocAllocator returns a malloc family as an allocator.
func (l *library) mallocAllocator() *allocator {
	f := l.family()
	a := &allocator{alloc: f.Malloc, realloc: f.Realloc, free: f.Free}
	if l.alignedAlloc != 0 { // C11 wants a size that is a multiple of the alignment
		a.aligned = func(size, align uintptr) uintptr {
			return l.alignedAlloc.call(align, max((size+align-1)&^(align-1), size)) // rounding must not wrap to 0
		}
	}
	return a
}

// regionAllocator returns one instance in a region as an allocator. One that did not open refuses
// everything.
func (l *library) regionAllocator(heap uintptr, memory []byte) *allocator {
	a, f := &allocator{alloc: func(uintptr) uintptr { return 0 }, memory: memory}, &l.region
	if heap == 0 {
		return a
	}
	a.alloc = func(size uintptr) uintptr { return f.alloc.call(heap, size) }
	if f.aligned != 0 {
		a.aligned = func(size, align uintptr) uintptr { return f.aligned.call(heap, size, align) }
	}
	if f.realloc != 0 {
		a.realloc = func(at, size uintptr) uintptr { return f.realloc.call(heap, at, size) }
	}
	if f.free != 0 {
		a.free = func(at uintptr) { f.free.call(heap, at) }
	}
	if f.validate != 0 {
		a.validate = func() error {
			if code := int32(f.validate.call(heap)); code != 0 {
				return fmt.Errorf("allocheck_validate returned %d", code)
			}
			return nil
		}
	}
	return a
}
