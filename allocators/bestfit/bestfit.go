package bestfit

import (
	"fmt"
	"math/bits"
	"sync"

	"github.com/allocheck/allocheck/allocators"
)

// An Allocator hands out the blocks of one region. Make one with [New]. Without [Locked], one
// goroutine may call it at a time.
type Allocator struct {
	config
	capacity uint64

	mu sync.Mutex // guards all that follows, if locked
	bins
	spare   int // the first unused node; the rest follow by next
	stamper stamper

	used, peak              uint64
	allocs, frees, refusals uint64
	dropped                 uint64 // blocks that Reset has freed
}

// A node is a block, a hole, or spare.
type node struct {
	offset, size uint64
	stamp        uint64 // 0 unless it is a block, or the head
	prev, next   int    // in the ring
	parent       int    // a hole's, in the tree of its class
	child        [2]int
}

// head is the node that closes the ring. It has a stamp, so nothing merges with it, and every empty
// block carries that stamp. As a link in a tree or among the spare nodes, it means none.
const head = 0

var errBadBlock = fmt.Errorf("bestfit: %w: it is zero, freed already, or another allocator's", allocators.ErrBadBlock)

// New returns an allocator of capacity bytes, rounded down to the granule.
func New(capacity uint64, opts ...Option) (*Allocator, error) {
	c, err := configure(capacity, opts)
	if err != nil {
		return nil, err
	}
	a := &Allocator{config: c, capacity: capacity &^ (c.granule - 1)}
	a.roots = make([]int, classOf(a.capacity)+1)
	a.Reset()
	return a, nil
}

// Alloc returns a block from the low end of the smallest hole that fits, the lowest of equals.
// A size of 0 gives an empty block, which takes no room and need not be freed.
//
// The error is [allocators.ErrNoSpace], or [allocators.ErrSize] if rounding the size overflows.
func (a *Allocator) Alloc(size uint64) (Block, error) {
	if a.locked {
		a.mu.Lock()
		defer a.mu.Unlock()
	}
	need := a.round(size)
	if need == 0 {
		return a.grantNothing(size)
	}
	hole := a.tightest(need)
	if hole == head {
		return a.refuse()
	}
	return a.grant(a.cut(hole, need)), nil
}

// AllocAligned is Alloc for an offset that is a multiple of align, a power of two. It takes the
// smallest hole that holds the block after its padding, and the padding stays a hole.
func (a *Allocator) AllocAligned(size, align uint64) (Block, error) {
	if bits.OnesCount64(align) != 1 {
		return Block{}, fmt.Errorf("bestfit: %w: %d is not a power of two", allocators.ErrAlign, align)
	}
	if a.locked {
		a.mu.Lock()
		defer a.mu.Unlock()
	}
	need := a.round(size)
	if need == 0 {
		return a.grantNothing(size)
	}
	for hole := a.tightest(need); hole != head; hole = a.following(hole) {
		padding := -a.nodes[hole].offset & (align - 1)
		if padding > a.nodes[hole].size-need {
			continue
		}
		if padding != 0 {
			a.addHole(a.cut(hole, padding))
		}
		return a.grant(a.cut(hole, need)), nil
	}
	return a.refuse()
}

// Free makes a block a hole, merged with the holes on both sides. A block that is stale, zero or
// another allocator's gives [allocators.ErrBadBlock].
func (a *Allocator) Free(b Block) error {
	if a.locked {
		a.mu.Lock()
		defer a.mu.Unlock()
	}
	nodes := a.nodes
	if b.slot >= len(nodes) || nodes[b.slot].stamp != b.stamp {
		return errBadBlock
	}
	if b.slot == head {
		return nil
	}
	a.frees++
	a.used -= b.size
	n := &nodes[b.slot]
	n.stamp = 0
	prev, next := n.prev, n.next
	before, after := &nodes[prev], &nodes[next]
	switch {
	case after.stamp == 0:
		offset, size := b.offset, b.size+after.size
		if before.stamp == 0 {
			offset, size = before.offset, size+before.size
			a.removeHole(prev)
			a.retire(prev)
		}
		a.retire(b.slot)
		a.reshape(next, offset, size)
	case before.stamp == 0:
		a.retire(b.slot)
		a.reshape(prev, before.offset, before.size+b.size)
	default:
		a.addHole(b.slot)
	}
	return nil
}

// Reset frees every block, in constant time. Blocks from before it are stale.
func (a *Allocator) Reset() {
	if a.locked {
		a.mu.Lock()
		defer a.mu.Unlock()
	}
	const whole = head + 1
	clear(a.roots)
	a.filled = bitmap{}
	a.nodes = append(a.nodes[:0],
		node{stamp: a.stamper.stamp(), prev: whole, next: whole},
		node{offset: a.base, size: a.capacity})
	a.spare, a.used, a.holes, a.dropped = head, 0, 0, a.allocs-a.frees
	a.addHole(whole)
}

// round returns the room that a block takes. That is 0 for a size of 0, and for one that overflows.
func (a *Allocator) round(size uint64) uint64 { return (size + a.granule - 1) & -a.granule }

// grantNothing answers a request that rounds to 0.
func (a *Allocator) grantNothing(size uint64) (Block, error) {
	if size != 0 {
		return Block{}, fmt.Errorf("bestfit: %w: %d overflows when rounded up to the granule %d", allocators.ErrSize, size, a.granule)
	}
	return Block{offset: a.base, stamp: a.nodes[head].stamp}, nil
}

func (a *Allocator) refuse() (Block, error) {
	a.refusals++
	return Block{}, allocators.ErrNoSpace
}

// grant makes a block of a node that cut has returned.
func (a *Allocator) grant(slot int) Block {
	n := &a.nodes[slot]
	n.stamp = a.stamper.stamp()
	a.allocs++
	a.used += n.size
	a.peak = max(a.peak, a.used)
	return Block{n.offset, n.size, n.stamp, slot}
}

// cut takes size bytes off the low end of a hole, and returns a node for them that is in no tree.
func (a *Allocator) cut(hole int, size uint64) int {
	if a.nodes[hole].size == size {
		a.removeHole(hole)
		return hole
	}
	if a.spare == head {
		a.spare = len(a.nodes)
		a.nodes = append(a.nodes, node{})
	}
	nodes, slot := a.nodes, a.spare
	n, rest := &nodes[slot], &nodes[hole]
	a.spare = n.next
	n.offset, n.size, n.prev, n.next = rest.offset, size, rest.prev, hole
	nodes[rest.prev].next, rest.prev = slot, slot
	a.reshape(hole, rest.offset+size, rest.size-size)
	return slot
}

// retire takes a node out of the ring, and keeps it for cut.
func (a *Allocator) retire(slot int) {
	nodes := a.nodes
	n := &nodes[slot]
	nodes[n.prev].next, nodes[n.next].prev = n.next, n.prev
	n.next, a.spare = a.spare, slot
}
