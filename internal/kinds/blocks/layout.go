package blocks

import "github.com/allocheck/allocheck/internal/base/sat"

// A layout is the machine's index: the blocks that have an address, in order, and the holes between
// them. Addresses count from the start of the region. Each hole is known by the block before it,
// and the first by a sentinel that takes no room.
//
// A new block can follow only one that has free space after it, so only those are in the tree. Most
// steps then move an edge of one hole, and leave the shape of the tree alone.
type layout struct {
	places    []place
	byAddress tree // the blocks with spaceAfter; its values are the holes, if they are tracked
	bySize    tree // the holes that are not empty, if they are sorted
	size      uint64
	tracked   bool // the sizes of holes are kept, which needs addresses relative to the region
	sorted    bool // bySize is kept, which only BestFit needs
}

// A place is where one block lies.
type place struct {
	start, end uint64 // the bytes that the caller may use
	room
	gap        uint64 // the size of the hole after it, if holes are tracked
	prev, next slot
	spaceAfter bool // there is a hole after it, or bytes that are nobody's
}

// A room is what a block takes, with its overhead and rounding.
type room struct{ lo, hi uint64 }

// head is the sentinel. Real blocks have the slots after it.
const head slot = 1

func (l *layout) begin(size uint64, tracked, sorted bool) {
	l.size, l.tracked, l.sorted = size, tracked, sorted
	l.reserve(int(head) + 1)
	l.clear()
}

func (l *layout) reserve(n int) {
	if n > len(l.places) {
		l.places = append(l.places, make([]place, n-len(l.places))...)
		l.byAddress.reserve(n)
		l.bySize.reserve(n)
	}
}

func (l *layout) clear() {
	l.byAddress.clear()
	l.bySize.clear()
	l.places[head] = place{}
	l.updateHole(head)
	l.byAddress.insert(head, 0)
	l.byAddress.set(head, l.gapAfter(head))
}

// before returns the last block that starts at or before start, or head.
func (l *layout) before(start uint64) slot {
	s := max(l.byAddress.floor(start), head)
	// This walks only for a start that is inside a block, which ends the run.
	for next := l.places[s].next; next != 0 && l.places[next].start <= start; next = l.places[s].next {
		s = next
	}
	return s
}

// collision returns a block whose bytes meet [start, end), or 0. prev is before(start).
func (l *layout) collision(prev slot, start, end uint64) slot {
	if l.places[prev].end > start {
		return prev
	}
	if next := l.places[prev].next; next != 0 && l.places[next].start < end {
		return next
	}
	return 0
}

// holeAfter returns the bounds of the hole after a block. They may meet, or even cross where the
// promises overstate what a block takes.
func (l *layout) holeAfter(s slot) (lo, hi uint64) {
	p := &l.places[s]
	if p.next == 0 {
		return p.hi, l.size
	}
	return p.hi, l.places[p.next].lo
}

// gapAfter returns the size of the hole after a block.
func (l *layout) gapAfter(s slot) uint64 { return l.places[s].gap }

// widest returns the size of the largest hole.
func (l *layout) widest() uint64 { return l.byAddress.most() }

// first returns the block before the lowest hole of at least size, or 0.
func (l *layout) first(size uint64) slot { return l.byAddress.firstWith(size) }

// tightest returns the block before a smallest hole of at least size, or 0.
func (l *layout) tightest(size uint64) slot { return l.bySize.ceiling(size) }

// add puts a block after prev. Its bytes meet no other block's.
func (l *layout) add(s, prev slot, start, end uint64, r room) {
	p, before := &l.places[s], &l.places[prev]
	p.start, p.end, p.room, p.gap, p.prev, p.next = start, end, r, 0, prev, before.next
	before.next, l.places[p.next].prev = s, s
	l.updateHole(s)
	l.updateHole(prev)
	switch t := &l.byAddress; {
	case p.spaceAfter && before.spaceAfter:
		t.insert(s, start)
		t.set(s, p.gap)
		t.set(prev, before.gap)
	case p.spaceAfter:
		t.substitute(prev, s, start)
		t.set(s, p.gap)
	case before.spaceAfter:
		t.set(prev, before.gap)
	default:
		t.remove(prev)
	}
}

func (l *layout) remove(s slot) {
	p := &l.places[s]
	before, t := &l.places[p.prev], &l.byAddress
	before.next, l.places[p.next].prev = p.next, p.prev
	if l.sorted && p.gap > 0 {
		l.bySize.remove(s)
	}
	hadSpace := before.spaceAfter
	l.updateHole(p.prev)
	switch {
	case hadSpace:
	case p.spaceAfter:
		t.substitute(s, p.prev, before.start)
	default:
		t.insert(p.prev, before.start)
	}
	t.set(p.prev, before.gap)
	if hadSpace && p.spaceAfter {
		t.remove(s)
	}
}

// updateHole brings a place, and the tree by size, up to date with what follows the block.
func (l *layout) updateHole(s slot) {
	p := &l.places[s]
	old := p.gap
	if l.tracked {
		lo, hi := l.holeAfter(s)
		p.gap = sat.Sub(hi, lo)
	}
	nextStart := l.size
	if p.next != 0 {
		nextStart = l.places[p.next].start
	}
	p.spaceAfter = p.gap > 0 || p.end < nextStart
	if !l.sorted || p.gap == old {
		return
	}
	if old > 0 {
		l.bySize.remove(s)
	}
	if p.gap > 0 {
		l.bySize.insert(s, p.gap)
	}
}
