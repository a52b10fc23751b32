package clib

import (
	"fmt"
	"math"

	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
)

// A plain is an open allocator of either kind, as calls on addresses. A nil call is one that it
// lacks. None but alloc is given NULL or a size of 0.
type plain struct {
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
func (p *plain) ranges() blocks.Ranges[block] {
	base := addressOf(p.memory)
	r := blocks.Ranges[block]{
		Alloc:    func(size uint64) (block, error) { return p.admit(p.alloc(uintptr(size)), size) },
		Offset:   func(b block) uint64 { return uint64(b.at - base) },
		Bytes:    func(b block) []byte { return bytesAt(b.at, b.size, b.size) },
		Size:     uint64(len(p.memory)),
		Validate: p.validate,
	}
	if p.memory == nil {
		r.Size = math.MaxUint
	}
	if p.aligned != nil {
		r.AllocAligned = func(size, align uint64) (block, error) {
			return p.admit(p.aligned(uintptr(size), uintptr(align)), size)
		}
	}
	if p.realloc != nil {
		r.Realloc = func(b block, size uint64) (block, error) { return p.admit(p.resize(b.at, uintptr(size)), size) }
	}
	if p.free != nil {
		r.Free = func(b block) error {
			p.release(b.at)
			return nil
		}
	}
	return r
}

func (p *plain) resize(at, size uintptr) uintptr {
	switch {
	case size == 0:
		p.release(at)
		return 0
	case at == 0:
		return p.alloc(size)
	}
	return p.realloc(at, size)
}

func (p *plain) release(at uintptr) {
	if at != 0 && p.free != nil {
		p.free(at)
	}
}

// admit judges a block's bounds itself, since no slice can be made of one that is far outside them.
func (p *plain) admit(at uintptr, size uint64) (block, error) {
	start, room := uint64(at-addressOf(p.memory)), uint64(len(p.memory))
	switch {
	case size == 0:
	case at == 0:
		return block{}, errNull
	case p.memory == nil && (at < lowestPointer || size > math.MaxInt || at+uintptr(size) < at):
		panic(blockdef.RuleBounds.Broke("it granted %d bytes at %#x, and the process has no such memory", size, at))
	case p.memory != nil && (start > room || size > room-start):
		panic(blockdef.RuleBounds.Broke("it granted %d bytes at offset %d, in a region of %d", size, int64(start), room))
	}
	return block{at, uintptr(size)}, nil
}

// plainMalloc returns a malloc family as a plain.
func (l *library) plainMalloc() *plain {
	p := &plain{alloc: func(size uintptr) uintptr { return l.malloc.call(size) }}
	if l.alignedAlloc != 0 {
		p.aligned = func(size, align uintptr) uintptr { return l.alignedAlloc.call(align, (size+align-1)&^(align-1)) }
	}
	if l.realloc != 0 {
		p.realloc = func(at, size uintptr) uintptr { return l.realloc.call(at, size) }
	}
	if l.free != 0 {
		p.free = func(at uintptr) { l.free.call(at) }
	}
	return p
}

// plainRegion returns an instance of a region's allocator as a plain. One that did not open refuses
// everything.
func (l *library) plainRegion(heap uintptr, memory []byte) *plain {
	p, f := &plain{alloc: func(uintptr) uintptr { return 0 }, memory: memory}, &l.region
	if heap == 0 {
		return p
	}
	p.alloc = func(size uintptr) uintptr { return f.alloc.call(heap, size) }
	if f.aligned != 0 {
		p.aligned = func(size, align uintptr) uintptr { return f.aligned.call(heap, size, align) }
	}
	if f.realloc != 0 {
		p.realloc = func(at, size uintptr) uintptr { return f.realloc.call(heap, at, size) }
	}
	if f.free != 0 {
		p.free = func(at uintptr) { f.free.call(heap, at) }
	}
	if f.validate != 0 {
		p.validate = func() error {
			if code := int32(f.validate.call(heap)); code != 0 {
				return fmt.Errorf("allocheck_validate returned %d", code)
			}
			return nil
		}
	}
	return p
}
