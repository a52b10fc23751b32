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
	if need == 0 {
		return a.grantNothing(size)
	}
	at := a.tightest(need)
	if loose := &a.holes[a.loose]; loose.size >= need && (at == none || loose.side(&a.holes[at]) == high) {
		at = a.loose
	} else if at == none {
		return a.refuse()
	}
	return a.cut(at, need), nil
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
	if need == 0 {
		return a.grantNothing(size)
	}
	a.loosen(none)
	for at := a.tightest(need); at != none; at = a.following(at) {
		if h := &a.holes[at]; -h.offset&(align-1) <= h.size-need {
			return a.cutAligned(at, need, align), nil
		}
	}
	return a.refuse()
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

	offset, size, at := b.offset, b.size, none
	if prev < 0 {
		at = -prev
		h := &a.holes[at]
		offset, size, prev = h.offset, size+h.size, h.prev
	}
	if next < 0 {
		other := at
		at = -next
		h := &a.holes[at]
		size, next = size+h.size, h.next
		if other != none {
			a.discard(other)
		}
	}
	if at == none {
		at = a.newHole()
	} else if at != a.loose {
		a.loosen(at)
	}
	h := &a.holes[at]
	h.offset, h.size, h.prev, h.next = offset, size, prev, next
	a.blocks[prev].next, a.blocks[next].prev = -at, -at
	return nil
}

// Reset frees every block, in constant time. Blocks from before it are stale.
func (a *Allocator) Reset() {
	if a.locked != nil {
		a.locked.do((*Allocator).Reset)
		return
	}
	a.bins.reset(a.base, a.capacity)
	a.blocks = append(a.blocks[:0], block{stamp: a.stamper.stamp(), prev: -a.loose, next: -a.loose})
	a.spare, a.used, a.dropped = head, 0, a.allocs-a.frees
}

// round returns the room that a block takes. That is 0 for a size of 0, and for one that overflows.
func (a *Allocator) round(size uint64) uint64 { return (size + a.granule - 1) & -a.granule }

// grantNothing answers a request that rounds to 0.
func (a *Allocator) grantNothing(size uint64) (Block, error) {
	if size != 0 {
		return Block{}, fmt.Errorf("bestfit: %w: %d overflows when rounded up to the granule %d", allocators.ErrSize, size, a.granule)
	}
	return Block{offset: a.base, stamp: a.blocks[head].stamp}, nil
}

func (a *Allocator) refuse() (Block, error) {
	a.refusals++
	return Block{}, allocators.ErrNoSpace
}

// cut makes a block of the low end of a hole.
func (a *Allocator) cut(at int, size uint64) Block {
	if a.spare == head {
		a.spare = len(a.blocks)
		a.blocks = append(a.blocks, block{})
	}
	h, slot := &a.holes[at], a.spare
	b := Block{h.offset, size, a.stamper.stamp(), slot}
	record := &a.blocks[slot]
	a.spare = record.next
	*record = block{b.stamp, h.prev, -at}
	a.blocks[h.prev].next = slot
	a.allocs++
	a.used += size
	a.peak = max(a.peak, a.used)
	if h.size == size {
		record.next, a.blocks[h.next].prev = h.next, slot
		a.discard(at)
		return b
	}
	if at != a.loose {
		a.loosen(at)
	}
	h.offset, h.size, h.prev = h.offset+size, h.size-size, slot
	return b
}

// cutAligned makes a block of the first aligned place in a hole.
func (a *Allocator) cutAligned(at int, size, align uint64) Block {
	a.loosen(at)
	h := &a.holes[at]
	start, padding, prev := h.offset, -h.offset&(align-1), h.prev
	h.offset, h.size = start+padding, h.size-padding
	b := a.cut(at, size)
	if padding != 0 {
		at = a.newHole()
		a.holes[at].offset, a.holes[at].size, a.holes[at].prev, a.holes[at].next = start, padding, prev, b.slot
		a.blocks[prev].next, a.blocks[b.slot].prev = -at, -at
	}
	return b
}
