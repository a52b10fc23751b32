package deep

import (
	"fmt"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

// A fifoAllocator hands out a ring in order. Its positions count every byte that it has ever passed, and
// a handle is the offset of a block.
type fifoAllocator struct {
	self       fifoMethods
	capacity   uint64
	head, tail uint64   // the end of the newest block, and of the last one freed
	lengths    []uint64 // of the live blocks from the oldest on, each with the end of the ring that it skipped
}

// fifoMethods are those that a defect can replace.
type fifoMethods interface{ advanceHead(n uint64) }

func (a *fifoAllocator) advanceHead(n uint64) { a.head += n }

func (a *fifoAllocator) alloc(size uint64) (uint64, error) {
	if size > a.capacity {
		return 0, allocators.ErrNoSpace
	}
	offset, skipped := a.head%a.capacity, uint64(0)
	if offset+size > a.capacity {
		offset, skipped = 0, a.capacity-offset
	}
	if len(a.lengths) > 0 && a.head+skipped+size > a.tail+a.capacity {
		return 0, allocators.ErrNoSpace
	}
	a.self.advanceHead(skipped + size)
	if len(a.lengths) == 0 {
		a.tail, skipped = a.tail+skipped, 0
	}
	a.lengths = append(a.lengths, skipped+size)
	return offset, nil
}

func (a *fifoAllocator) free(uint64) error {
	if len(a.lengths) == 0 {
		return errNotLive
	}
	a.tail, a.lengths = a.tail+a.lengths[0], a.lengths[1:]
	return nil
}

func (*fifoAllocator) offset(handle uint64) uint64 { return handle }

func (a *fifoAllocator) validate() error {
	if a.head-a.tail > a.capacity {
		return fmt.Errorf("the head is at %d and the tail at %d, in a ring of %d", a.head, a.tail, a.capacity)
	}
	return nil
}

func (a *fifoAllocator) describe(capacity uint64) props.Ranges[uint64] {
	a.capacity = capacity
	return props.Ranges[uint64]{Alloc: a.alloc, Free: a.free, Offset: a.offset, Validate: a.validate}
}
