package treap

import (
	"fmt"

	"github.com/allocheck/allocheck/allocators"
)

// Alloc returns a block whose length and capacity are size. Its bytes are not zeroed. A size of 0
// gives an empty block, which takes no room and need not be freed.
//
// The error is [allocators.ErrNoSpace], or [allocators.ErrSize] for a size that is negative or
// that overflows an int with its header.
func (h *Heap) Alloc(size int) ([]byte, error) {
	if h.locked != nil {
		return h.locked.alloc(size)
	}
	need := h.room(size)
	if !h.mayFit(size, need) {
		return h.grantNothing(size)
	}
	h.allocs++
	h.use(need)
	n := h.choose(need)
	b := h.sign(n.offset, size) // first, so that the wait for memory overlaps the work on the tree
	h.holes.cut(n, need)
	return b, nil
}

// AllocAligned is Alloc for an address that is a multiple of align, a power of two. It chooses among
// the holes that hold the block after its padding, and the padding stays a hole.
func (h *Heap) AllocAligned(size, align int) ([]byte, error) {
	if h.locked != nil {
		return h.locked.allocAligned(size, align)
	}
	if !powerOfTwo(align) {
		return nil, fmt.Errorf("treap: %w: %d is not a power of two", allocators.ErrAlign, align)
	}
	need := h.room(size)
	if !h.mayFit(size, need) {
		return h.grantNothing(size)
	}
	n := h.chooseAligned(need, align)
	if n == nil {
		return h.grantNothing(size)
	}
	start, padding := n.offset, h.padding(n.offset, align)
	before := n.prev
	h.holes.cut(n, padding+need)
	if padding != 0 {
		h.holes.insert(before, start, padding)
	}
	h.allocs++
	h.use(need)
	return h.sign(start+padding, size), nil
}

// Free makes a block a hole, merged with the holes on both sides. b must have the start and the
// capacity that it was given, and may have any length. To free nil or an empty block does nothing.
//
// A slice that is freed already, foreign, part of a block, or behind a header that has been
// overwritten gives [allocators.ErrBadBlock]. A second Free goes unnoticed only if a new block has
// the same address and size, since the two slices are then equal.
func (h *Heap) Free(b []byte) error {
	if h.locked != nil {
		return h.locked.free(b)
	}
	// This is locate, from parts that are inlined.
	offset := h.offsetOf(b)
	if !h.within(offset) {
		return h.outside(b)
	}
	before := h.holes.guess(offset)
	if before == nil {
		before = h.holes.search(offset)
	}
	if offset < before.end() || cap(b) == 0 || h.signedSize(offset) != cap(b) {
		return h.notLive(offset)
	}
	room := h.room(cap(b))
	h.unsign(offset)
	h.holes.release(before, offset, room)
	h.frees++
	h.used -= room
	return nil
}

// mayFit reports whether a request is for some bytes, and a hole is large enough.
func (h *Heap) mayFit(size, need int) bool { return size > 0 && uint(need) <= uint(h.holes.largest()) }

// grantNothing answers a request that gets no room: with an empty block, or with the reason.
func (h *Heap) grantNothing(size int) ([]byte, error) {
	switch {
	case h.memory == nil:
		return nil, allocators.ErrClosed
	case size < 0:
		return nil, fmt.Errorf("treap: %w: %d is negative", allocators.ErrSize, size)
	case size == 0:
		return []byte{}, nil
	case h.room(size) < 0:
		return nil, fmt.Errorf("treap: %w: %d overflows with its header", allocators.ErrSize, size)
	}
	h.refusals++
	return nil, allocators.ErrNoSpace
}

func (h *Heap) use(bytes int) {
	h.used += bytes
	h.peak = max(h.peak, h.used)
}

// choose returns the hole for a block. One must be large enough.
func (h *Heap) choose(need int) *hole {
	if h.worstFit {
		need = h.holes.largest()
	}
	return h.holes.first(need)
}

// chooseAligned is choose for the holes that hold the padding too. It may return nil.
func (h *Heap) chooseAligned(need, align int) *hole {
	fits := func(n *hole) bool { return h.padding(n.offset, align) <= n.size-need }
	if n := h.choose(need); fits(n) {
		return n
	}
	var best *hole
	for n, least := h.holes.first(need), need; n != nil; n = n.following(least) {
		if !fits(n) {
			continue
		}
		if !h.worstFit {
			return n
		}
		best, least = n, n.size+1
	}
	return best
}
