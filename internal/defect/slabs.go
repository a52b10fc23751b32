package defect

import (
	"encoding/binary"
	"math/bits"
	"sync"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/base/addr"
	"github.com/allocheck/allocheck/props"
)

const (
	slabSize    = 4096
	slabLeast   = 8
	slabClasses = 9 // 8 to 2048 bytes
	slabMost    = slabLeast << (slabClasses - 1)
)

// slabs is a concurrent heap of size classes. Free cells are linked through their own first bytes.
// A link is an offset plus one, so that 0 ends a list.
type slabs struct {
	self   slabsMethods
	memory []byte

	mu    sync.Mutex // guards the rest
	heads [slabClasses]uint32
	top   int // the end of the slabs in use
}

type slabsMethods interface {
	class(size int) int
	refill(class int) bool
	pop(class int) (cell int, ok bool)
	push(class, cell int)
}

func slabsAllocator(replace func(*slabs) slabsMethods) Allocator {
	return Allocator{
		Promises: props.Promises{
			MinCapacity: 4 * slabSize, MaxCapacity: 32 * slabSize, Granule: slabSize, MaxSize: slabMost,
			NoZeroSize: true, Bounded: true, Align: slabLeast, OwnsCap: true, Concurrent: true,
		},
		Heap: func(capacity int) (props.Heap, error) {
			s := &slabs{memory: alignedBytes(capacity, slabLeast)}
			s.self = replace(s)
			return props.Heap{Alloc: s.alloc, Free: s.free, Memory: s.memory}, nil
		},
	}
}

func (s *slabs) alloc(size int) ([]byte, error) {
	class := s.self.class(size)
	cell, ok := s.self.pop(class)
	if !ok {
		return nil, allocators.ErrNoSpace
	}
	return s.memory[cell : cell+size : cell+max(slabLeast<<class, size)], nil
}

func (s *slabs) free(b []byte) error {
	s.self.push(s.self.class(cap(b)), int(addr.Of(b)-addr.Of(s.memory)))
	return nil
}

func (*slabs) class(size int) int { return bits.Len(uint(size-1) / slabLeast) }

func (s *slabs) pop(class int) (int, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.heads[class] == 0 && !s.self.refill(class) {
		return 0, false
	}
	return s.unlink(class), true
}

func (s *slabs) push(class, cell int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link(class, cell)
}

func (s *slabs) link(class, cell int) {
	binary.LittleEndian.PutUint32(s.memory[cell:], s.heads[class])
	s.heads[class] = uint32(cell + 1)
}

func (s *slabs) unlink(class int) int {
	cell := int(s.heads[class] - 1)
	s.heads[class] = binary.LittleEndian.Uint32(s.memory[cell:])
	return cell
}

// refill cuts the next slab into cells.
func (s *slabs) refill(class int) bool {
	if s.top == len(s.memory) {
		return false
	}
	for cell := s.top + slabSize - slabLeast<<class; cell >= s.top; cell -= slabLeast << class {
		s.link(class, cell)
	}
	s.top += slabSize
	return true
}
