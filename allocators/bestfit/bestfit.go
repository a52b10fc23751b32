package bestfit

import (
	"fmt"
	"math/bits"

	"github.com/allocheck/allocheck/allocators"
)

// An Allocator hands out the blocks of one region. Make one with [New]: the zero Allocator has no
// region, and its requests give [allocators.ErrClosed]. Without [Locked], one goroutine may call it at a time.
type Allocator struct {
	locked *lockedAllocator // if not nil, every call goes there, and the other fields are unused

	base, capacity, granule uint64

	blocks  []block
	slots   stock // of blocks
	stamper stamper
	bins

	used, peak       uint64
	allocs, refusals uint64
	dropped          uint64 // blocks that Reset has freed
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

// New returns an allocator of capacity bytes, rounded down to the granule. A bad granule or base, a
// capacity below one granule, or a region that runs past 64 bits gives [allocators.ErrOption].
func New(capacity uint64, opts ...Option) (*Allocator, error) {
	c, err := configure(capacity, opts)
	if err != nil {
		return nil, err
	}
	a := &Allocator{base: c.base, capacity: capacity & -c.granule, granule: c.granule}
	a.firsts = make([]int, classOf(a.capacity)+1)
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
func (a *Allocator) Alloc(size uint64) (Block, error) { return a.cut(size, none) }

// AllocAligned is Alloc for an offset that is a multiple of align, a power of two. It takes the
// smallest hole that holds the block after its padding, and the padding stays a hole. An align that
// is no power of two gives [allocators.ErrAlign].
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
		at = a.firsts[a.filled.above(class)]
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
	blocks := a.blocks
	if uint(b.slot) >= uint(len(blocks)) || blocks[b.slot].stamp != b.stamp {
		return errBadBlock
	}
	if b.slot == head {
		return nil
	}
	record := &blocks[b.slot]
	prev, next := record.prev, record.next
	record.stamp = 0
	a.slots.put(b.slot)
	a.used -= b.size

	var at int // the hole that grows over b
	switch holes := a.holes; {
	case prev >= 0 && next >= 0:
		at = a.newHole()
		a.place(at, b.offset, b.size, prev, next)
		a.settle(at)
		return nil
	case prev >= 0:
		at = -next
		h := &holes[at]
		h.offset, h.size, h.prev, blocks[prev].next = b.offset, h.size+b.size, prev, next
	case next >= 0:
		at = -prev
		h := &holes[at]
		h.size, h.next, blocks[next].prev = h.size+b.size, next, prev
	default:
		at = -prev
		gone := -next
		before, after := &holes[at], &holes[gone]
		if gone == a.loose { // keep that one, and so spare a visit to a tree
			after.offset, after.size, after.prev = before.offset, before.size+b.size+after.size, before.prev
			blocks[before.prev].next = next
			a.nodes.put(at)
			a.remove(at)
			return nil
		}
		before.size, before.next = before.size+b.size+after.size, after.next
		blocks[after.next].prev = prev
		a.nodes.put(gone)
		a.remove(gone)
	}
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
	if a.unmade() {
		return
	}
	a.reset(a.base, a.capacity)
	a.blocks = append(a.blocks[:0], block{stamp: a.stamper.stamp(), prev: -a.loose, next: -a.loose})
	a.used, a.dropped = 0, a.dropped+uint64(a.slots.taken)
	a.slots.clear()
}

// unmade reports whether a, which has no lock, is the zero Allocator.
func (a *Allocator) unmade() bool { return a.capacity == 0 }

// round returns the room that a block takes. That is 0 for a size of 0, and for one that overflows.
func (a *Allocator) round(size uint64) uint64 { return (size + a.granule - 1) & -a.granule }

// grantNothing answers a request that gets no room: with an empty block, or with the reason.
func (a *Allocator) grantNothing(size uint64) (Block, error) {
	switch {
	case a.unmade():
		return Block{}, fmt.Errorf("bestfit: an Allocator that New has not made is %w", allocators.ErrClosed)
	case size == 0:
		return Block{offset: a.base, stamp: a.blocks[head].stamp}, nil
	case a.round(size) == 0:
		return Block{}, fmt.Errorf("bestfit: %w: %d overflows when rounded up to the granule %d", allocators.ErrSize, size, a.granule)
	}
	a.refusals++
	return Block{}, allocators.ErrNoSpace
}

// cut makes a block of the low end of a hole: the one at, or for none the best. Choosing and cutting
// share a function so that Alloc makes one call.
func (a *Allocator) cut(size uint64, at int) (Block, error) {
	if a.locked != nil {
		return a.locked.alloc(size)
	}
	need := a.round(size)
	if need-1 >= a.capacity { // 0 wraps round
		return a.grantNothing(size)
	}
	holes := a.holes
	if at == none {
		class := classOf(need)
		if at = a.firsts[class]; at != none && holes[at].size < need {
			at = a.ceiling(class, need)
		}
		if at == none {
			at = a.firsts[a.filled.above(class)]
		}
		if loose := &holes[a.loose]; loose.size >= need && (at == none || loose.before(&holes[at])) {
			at = a.loose
		} else if at == none {
			return a.grantNothing(size)
		}
	}
	if a.slots.empty() {
		return a.restock(need, at)
	}
	slot, blocks, h := a.slots.take(), a.blocks, &holes[at]
	record, prev := &blocks[slot], h.prev
	b := Block{h.offset, need, a.stamper.stamp(), slot}
	*record = block{b.stamp, prev, -at}
	blocks[prev].next = slot
	a.allocs++
	a.used += need
	a.peak = max(a.peak, a.used)
	if h.size == need {
		record.next, blocks[h.next].prev = h.next, slot
		a.nodes.put(at)
		if at == a.loose {
			a.loose = none
		} else {
			a.remove(at)
		}
		return b, nil
	}
	h.offset, h.size, h.prev = h.offset+need, h.size-need, slot
	if at != a.loose {
		a.remove(at)
		a.settle(at)
	}
	return b, nil
}

// restock is cut for when no block is spare.
func (a *Allocator) restock(size uint64, at int) (Block, error) {
	a.slots.grow()
	a.blocks = append(a.blocks, block{})
	return a.cut(size, at)
}

// cutAligned makes a block of the first aligned place in a hole.
func (a *Allocator) cutAligned(at int, size, align uint64) (Block, error) {
	h := &a.holes[at]
	start, padding, prev := h.offset, -h.offset&(align-1), h.prev
	h.offset, h.size = start+padding, h.size-padding
	b, err := a.cut(size, at)
	if padding != 0 {
		at = a.newHole()
		a.place(at, start, padding, prev, b.slot)
		a.settle(at)
	}
	return b, err
}
