package bump

import (
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/allocheck/allocheck/allocators"
)

// MaxSize is the largest block, padding included, that an arena takes from the Go heap. A failed
// make kills the process, so a larger request is refused. Only a [Buffer] can hold more.
const MaxSize = 1 << 30

// word is the alignment of every block without pointers, and what its size is rounded up to.
const word = 8

// These are made once, so that a refusal costs no Go allocation.
var (
	errFull   = fmt.Errorf("bump: the arena has reached its limit: %w", allocators.ErrNoSpace)
	errClosed = fmt.Errorf("bump: the arena is %w", allocators.ErrClosed)
)

// An Arena hands out blocks that are freed together. The zero Arena is ready, and has no limit.
// An Arena must not be copied.
type Arena struct {
	_ noCopy

	raw    pool
	blocks int     // live
	typed  []*pool // one for each type with pointers
	routes []route // one for each type

	limit  int    // 0 for none
	buffer []byte // if not nil, the only chunk of raw, and as long as the limit
	held   int    // bytes in chunks from the Go heap
	inUse  int    // those of them that are not in spares

	releases []release
	frames   []frame
	saved    []position // of the typed pools, a row for each frame
	life     uint64     // as in a frame, for the blocks older than every mark
	clock    uint64     // the last life given out

	freed, refusals uint64
	peak            int
	closeErr        error
	closed          bool
}

// noCopy makes go vet report a copy of the struct that holds it.
type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

// Alloc returns size zero bytes, aligned to 8. A size of 0 gives nil. The error is ErrSize for a
// size that is negative or above both [MaxSize] and the buffer, ErrNoSpace at the limit, or
// ErrClosed.
func (a *Arena) Alloc(size int) (b []byte, err error) {
	b, err = a.carve(size, allocSlowly)
	return
}

// carve is the fast path. It and Alloc are worded to just fit the compiler's budget for inlining,
// which charges far less for calling a parameter than a method. Check with -gcflags=-m after a change.
func (a *Arena) carve(size int, miss func(*Arena, int) ([]byte, error)) (b []byte, err error) {
	b = a.raw.top[len(a.raw.top):]
	// Unsigned, so that 0 and negative sizes miss too. The room is whole words, so rounding fits.
	if uint(size-1) >= uint(cap(b)) {
		b, err = miss(a, size)
		return
	}
	a.raw.top = a.raw.top[:len(a.raw.top)+(size+(word-1))&^(word-1)]
	a.blocks++
	return b[:size:size], nil
}

func allocSlowly(a *Arena, size int) ([]byte, error) { return a.AllocAligned(size, word) }

// AllocAligned is Alloc at an address that is a multiple of align, which must be a power of two.
func (a *Arena) AllocAligned(size, align int) ([]byte, error) {
	if bits.OnesCount(uint(max(align, 0))) != 1 {
		return nil, fmt.Errorf("bump: %d is not a power of two: %w", align, allocators.ErrAlign)
	}
	if err := a.admit(size, 1); err != nil || size == 0 {
		return nil, err
	}
	p, whole := &a.raw, roundUp(size)
	if p.padding(align) > p.room()-whole {
		if a.buffer != nil {
			return nil, a.refuse()
		}
		slack := max(align, word) - word // the most padding that a new chunk can need
		if slack > MaxSize-whole {
			return nil, fmt.Errorf("bump: %d bytes aligned to %d: %w", size, align, allocators.ErrSize)
		}
		if !a.grow(p, whole+slack) {
			return nil, a.refuse()
		}
	}
	p.take(p.padding(align))
	a.blocks++
	return p.take(whole)[:size:size], nil
}

// admit checks a request for count things of a size. It divides, since the product may overflow.
func (a *Arena) admit(count, size int) error {
	switch {
	case a.closed:
		return errClosed
	case count < 0, size != 0 && count > max(MaxSize, len(a.buffer))/size:
		return fmt.Errorf("bump: %d times %d bytes: %w", count, size, allocators.ErrSize)
	}
	return nil
}

func (a *Arena) refuse() error {
	a.refusals++
	return errFull
}

func roundUp(size int) int { return (size + word - 1) &^ (word - 1) }

// padding returns the distance from the end of b to the next multiple of align. The address is only
// measured, and heap memory does not move.
func padding(b []byte, align int) int {
	end := uintptr(unsafe.Pointer(unsafe.SliceData(b))) + uintptr(len(b))
	return int(-end & uintptr(align-1))
}
