// Package allocators holds what the allocators below it share: their errors and their statistics.
//
// Bad input and exhaustion leave an allocator as it was, and give an error that wraps one of these,
// or one of the allocator's own package, for [errors.Is]. The errors of a device or a context are
// passed on.
package allocators

import "errors"

var (
	// ErrNoSpace means that the request is sound, and that nothing free can hold it.
	ErrNoSpace = errors.New("no space")
	// ErrSize means a size or count that is negative, overflows, or is not the one declared.
	ErrSize = errors.New("bad size")
	// ErrAlign means an alignment that is not a power of two.
	ErrAlign = errors.New("bad alignment")
	// ErrBadBlock means a block that is not live here: freed already, foreign, or part of a block.
	ErrBadBlock = errors.New("not a live block")
	// ErrCorrupt means that the allocator's own records have been overwritten.
	ErrCorrupt = errors.New("corrupt")
	// ErrClosed means that Close has been called, or that a zero value stands where a constructor's is needed.
	ErrClosed = errors.New("closed")
	// ErrOption means an argument or option of a constructor that makes no sense.
	ErrOption = errors.New("bad option")
)

// Stats describe an allocator at one moment. Sizes are in bytes, and include headers and rounding.
type Stats struct {
	Capacity    uint64 // Used plus Free
	Used        uint64
	Free        uint64
	LargestHole uint64
	Peak        uint64 // the most that Used has been after any call, Reset notwithstanding

	Blocks int // live, not counting empty ones
	Holes  int

	// Calls since the allocator was made, not counting those for 0 bytes. A Realloc is neither an
	// Alloc nor a Free, unless it is from or to 0 bytes. Reset counts as no Free.
	Allocs, Frees, Reallocs uint64
	Refusals                uint64 // with ErrNoSpace
}

// PercentFree returns Free as a share of Capacity, from 0 to 100.
func (s Stats) PercentFree() float64 {
	if s.Capacity == 0 {
		return 0
	}
	return 100 * float64(s.Free) / float64(s.Capacity)
}

// A Hole is a free stretch of a region.
type Hole struct{ Offset, Size uint64 }
