package treap

// Realloc gives a block a new size, and keeps as many of its bytes as both sizes hold. It takes the
// first of these ways that has room:
//
//  1. It stays, and shrinks, or grows into the hole after it.
//  2. It slides to the start of the hole before it, and may use the hole after it too.
//  3. It moves to where Alloc would put it.
//
// A block that slides or moves is aligned only to the granule. With an empty block or nil Realloc is
// Alloc, and with a size of 0 it is Free and returns an empty block. Its errors are theirs, and after
// one the old block is live and untouched.
func (h *Heap) Realloc(b []byte, size int) ([]byte, error) {
	if h.locked != nil {
		return h.locked.realloc(b, size)
	}
	if h.empty(b) {
		return h.Alloc(size)
	}
	if size == 0 {
		if err := h.Free(b); err != nil {
			return nil, err
		}
		return []byte{}, nil
	}
	from, before, err := h.locate(b)
	if err != nil {
		return nil, err
	}
	have, need := h.room(cap(b)), h.room(size)
	if min(size, need) < 0 { // negative, or overflowed
		return h.grantNothing(size)
	}
	to, ok := h.resize(before, from, have, need)
	if !ok {
		return h.grantNothing(size)
	}
	h.reallocs++
	h.use(need - have)
	if to != from {
		h.unsign(from) // first, since the bytes may slide over it
		copy(h.memory[to+Overhead:], b[:cap(b)])
	}
	return h.sign(to, size), nil
}

// resize changes the holes for a block at offset to take need bytes in place of have, and returns
// its new offset. It does not touch the region.
func (h *Heap) resize(before *hole, offset, have, need int) (int, bool) {
	after := before.next
	var behind, ahead int // the free bytes that touch the block
	if before.end() == offset {
		behind = before.size
	}
	if after.offset == offset+have {
		ahead = after.size
	}
	switch {
	case need < have:
		h.holes.release(before, offset+need, have-need)
	case need == have:
	case need <= have+ahead:
		h.holes.cut(after, need-have)
	case need <= behind+have+ahead:
		return h.holes.cut(h.holes.release(before, offset, have), need), true
	case need <= h.holes.largest():
		to := h.holes.cut(h.choose(need), need)
		h.holes.release(h.holes.before(offset), offset, have)
		return to, true
	default:
		return 0, false
	}
	return offset, true
}
