package bestfit

import (
	"fmt"
	"math/bits"

	"github.com/allocheck/allocheck/allocators"
)

// An Allocator hands out the blocks of one region. Make one with [New]. Without [Locked], one
// goroutine may call it at a time.
type Allocator struct {
	locked *lockedAllocator // if not nil, every call goes there, and the other fields are unused

	base, capacity, granule uint64

	blocks  []block
	spare   int // the first unused block; the rest follow by next
	stamper stamper
	bins

	used, peak              uint64
	allocs, frees, refusals uint64
	dropped                 uint64 // blocks that Reset has freed
}

// A block is the allocator's record of a Block, which itself holds the offset and the size.
type block struct {
	stamp      uint64 // 0 if it is spare
	prev, next link
}

// A link names a block's neighbour: the index of a block, or minus the index of a hole. So Free
// learns what its neighbours are without reading them.
type link = int

// head is the block that closes the ring. Every empty Block carries its stamp.
const head = 0

var errBadBlock = fmt.Errorf("bestfit: %w: it is zero, freed already, or another allocator's", allocators.ErrBadBlock)

// New returns an allocator of capacity bytes, rounded down to the granule.
func New(capacity uint64, opts ...Option) (*Allocator, error) {
	c, err := configure(capacity, opts)
	if err != nil {
		return nil, err
	}
	a := &Allocator{base: c.base, capacity: capacity & -c.granule, granule: c.granule}
	a.roots = make([]int, classOf(a.capacity)+1)
	a.Reset()
	if c.locked {
		return &Allocator{locked: &lockedAllocator{inner: a}}, nil
	}
	return a, nil
}

// Alloc returns a block from the low end of the smallest hole that fits, the lowest of equals.
// A size of 0 gives an empty block, which takes no room and need not be freed.
//
// The error is [allocators.ErrNoSpace], or [allocators.ErrSize] if rounding the size overflows.
func (a *Allocator) Alloc(size uint64) (Block, error) {
	if a.locked != nil {
		return a.locked.alloc(size)
	}
	need := a.round(size)
	if need-1 >= a.capacity { // 0 wraps round
		return a.grantNothing(size)
	}
	class := classOf(need)
	at := a.ceiling(class, need)
	if at == none {
		at = a.outermost(a.roots[a.filled.above(class)], low)
	}
	if loose := &a.holes[a.loose]; loose.size >= need && (at == none || loose.before(&a.holes[at])) {
		at = a.loose
	} else if at == none {
		return a.grantNothing(size)
	}
	return a.cut(at, need)
}

// AllocAligned is Alloc for an offset that is a multiple of align, a power of two. It takes the
// smallest hole that holds the block after its padding, and the padding stays a hole.
func (a *Allocator) AllocAligned(size, align uint64) (Block, error) {
	if a.locked != nil {
		return a.locked.allocAligned(size, align)
	}
	if bits.OnesCount64(align) != 1 {
		return Block{}, fmt.Errorf("bestfit: %w: %d is not a power of two", allocators.ErrAlign, align)
	}
	need := a.round(size)
	if need-1 >= a.capacity {
		return a.grantNothing(size)
	}
	a.settle(none)
	class := classOf(need)
	at := a.ceiling(class, need)
	if at == none {
		at = a.outermost(a.roots[a.filled.above(class)], low)
	}
	for ; at != none; at = a.following(at) {
		if h := &a.holes[at]; -h.offset&(align-1) <= h.size-need {
			return a.cutAligned(at, need, align)
		}
	}
	return a.grantNothing(size)
}

// Free makes a block a hole, merged with the holes on both sides. A block that is stale, zero or
// another allocator's gives [allocators.ErrBadBlock].
func (a *Allocator) Free(b Block) error {
	if a.locked != nil {
		return a.locked.free(b)
	}
	if uint(b.slot) >= uint(len(a.blocks)) || a.blocks[b.slot].stamp != b.stamp {
		return errBadBlock
	}
	if b.slot == head {
		return nil
	}
	record := &a.blocks[b.slot]
	prev, next := record.prev, record.next
	record.stamp, record.next, a.spare = 0, a.spare, b.slot
	a.frees++
	a.used -= b.size

	// b grows over the holes that touch it, and one of their records is kept for the whole.
	var at int
	switch holes := a.holes; {
	case next < 0:
		at = -next
		h := &holes[at]
		b.size, next = b.size+h.size, h.next
		if prev < 0 {
			gone := -prev
			h := &holes[gone]
			b.offset, b.size, prev = h.offset, b.size+h.size, h.prev
			a.remove(gone)
			a.retire(gone)
		}
	case prev < 0:
		at = -prev
		h := &holes[at]
		b.offset, b.size, prev = h.offset, b.size+h.size, h.prev
	default:
		at = a.newHole()
		a.place(at, b.offset, b.size, prev, next)
		a.settle(at)
		return nil
	}
	a.place(at, b.offset, b.size, prev, next)
	if at != a.loose {
		a.remove(at)
		a.settle(at)
	}
	return nil
}

// place puts a hole between two blocks.
func (a *Allocator) place(at int, offset, size uint64, prev, next int) {
	h := &a.holes[at]
	h.offset, h.size, h.prev, h.next = offset, size, prev, next
	a.blocks[prev].next, a.blocks[next].prev = -at, -at
}

// Reset frees every block, in constant time. Blocks from before it are stale.
func (a *Allocator) Reset() {
	if a.locked != nil {
		a.locked.do((*Allocator).Reset)
		return
	}
	a.reset(a.base, a.capacity)
	a.blocks = append(a.blocks[:0], block{stamp: a.stamper.stamp(), prev: -a.loose, next: -a.loose})
	a.spare, a.used, a.dropped = head, 0, a.allocs-a.frees
}

// round returns the room that a block takes. That is 0 for a size of 0, and for one that overflows.
func (a *Allocator) round(size uint64) uint64 { return (size + a.granule - 1) & -a.granule }

// grantNothing answers a request that gets no room: with an empty block, or with the reason.
func (a *Allocator) grantNothing(size uint64) (Block, error) {
	switch {
	case size == 0:
		return Block{offset: a.base, stamp: a.blocks[head].stamp}, nil
	case a.round(size) == 0:
		return Block{}, fmt.Errorf("bestfit: %w: %d overflows when rounded up to the granule %d", allocators.ErrSize, size, a.granule)
	}
	a.refusals++
	return Block{}, allocators.ErrNoSpace
}

// cut makes a block of the low end of a hole. Its error is nil, so that Alloc can return its results.
func (a *Allocator) cut(at int, size uint64) (Block, error) {
	if a.spare == head {
		a.spare = len(a.blocks)
		a.blocks = append(a.blocks, block{})
	}
	blocks, h, slot := a.blocks, &a.holes[at], a.spare
	b := Block{h.offset, size, a.stamper.stamp(), slot}
	record := &blocks[slot]
	a.spare = record.next
	*record = block{b.stamp, h.prev, -at}
	blocks[h.prev].next = slot
	a.allocs++
	a.used += size
	a.peak = max(a.peak, a.used)
	h.offset, h.size, h.prev = h.offset+size, h.size-size, slot
	if h.size == 0 {
		record.next, blocks[h.next].prev = h.next, slot
		a.retire(at)
		a.remove(at)
	} else if at != a.loose {
		a.remove(at)
		a.settle(at)
	}
	return b, nil
}

// cutAligned makes a block of the first aligned place in a hole.
func (a *Allocator) cutAligned(at int, size, align uint64) (Block, error) {
	h := &a.holes[at]
	start, padding, prev := h.offset, -h.offset&(align-1), h.prev
	h.offset, h.size = start+padding, h.size-padding
	b, err := a.cut(at, size)
	if padding != 0 {
		at = a.newHole()
		a.place(at, start, padding, prev, b.slot)
		a.settle(at)
	}
	return b, err
}
