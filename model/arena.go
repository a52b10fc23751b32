package model

import (
	"math/bits"

	"github.com/allocheck/allocheck/allocators"
)

// An Arena hands out offsets in [Base, Base+Capacity), each block at the first aligned offset after
// the one before. A block takes its size rounded up to 8, and Base and Capacity are multiples of 8.
// Set the fields and use it.
//
// All that it stores is where each live block ends.
type Arena struct {
	Base, Capacity uint64

	ends   []uint64 // counting from Base
	counts allocators.Stats
}

// Alloc returns the offset of a new block. A size of 0 is an error: an empty block has no offset.
func (a *Arena) Alloc(size uint64) (uint64, error) { return a.AllocAligned(size, 1) }

// AllocAligned is Alloc with an offset that is a multiple of align. The padding counts as used.
func (a *Arena) AllocAligned(size, align uint64) (uint64, error) {
	if bits.OnesCount64(align) != 1 {
		return 0, allocators.ErrAlign
	}
	if size == 0 {
		return 0, allocators.ErrSize
	}
	room, padding := a.Capacity-a.used(), (align-(a.Base+a.used())%align)%align
	if padding > room || size > room-padding {
		a.counts.Refusals++
		return 0, allocators.ErrNoSpace
	}
	start := a.used() + padding
	a.ends = append(a.ends, start+size+(8-size%8)%8)
	a.counts.Allocs++
	a.counts.Peak = max(a.counts.Peak, a.used())
	return a.Base + start, nil
}

// Mark returns the number of live blocks.
func (a *Arena) Mark() int { return len(a.ends) }

// Rewind frees all but the oldest mark blocks.
func (a *Arena) Rewind(mark int) error {
	if mark < 0 || mark > len(a.ends) {
		return allocators.ErrBadBlock
	}
	a.ends = a.ends[:mark]
	return nil
}

// Reset frees every block.
func (a *Arena) Reset() { a.ends = nil }

// Stats describes the arena. Its one hole is what lies after the newest block.
func (a *Arena) Stats() allocators.Stats {
	s := a.counts
	s.Capacity, s.Used, s.Blocks = a.Capacity, a.used(), len(a.ends)
	s.Free = s.Capacity - s.Used
	if s.Free > 0 {
		s.Holes, s.LargestHole = 1, s.Free
	}
	return s
}

func (a *Arena) used() uint64 {
	if len(a.ends) == 0 {
		return 0
	}
	return a.ends[len(a.ends)-1]
}
