package blocks

// A layout is the runner's index: the blocks that have an address, in order, and the holes between
// them. Addresses count from the start of the region. Each hole is known by the block before it,
// and the first by a sentinel that takes no room.
type layout struct {
	places    []place
	byAddress tree // its values are the holes, if they are tracked
	bySize    tree // the holes that are not empty, if they are sorted
	size      uint64
	tracked   bool
	sorted    bool
}

type place struct {
	start, end uint64 // the bytes that the caller may use
	lo, hi     uint64 // the room that the block takes
	prev, next slot
}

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
	l.byAddress.insert(head, 0)
	l.measure(head)
}

// before returns the last block that starts at or before start, or head.
func (l *layout) before(start uint64) slot { return l.byAddress.floor(start) }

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
func (l *layout) gapAfter(s slot) uint64 { return l.byAddress.nodes[s].value }

// widest returns the size of the largest hole.
func (l *layout) widest() uint64 { return l.byAddress.most() }

// first returns the block before the lowest hole of at least size, or 0.
func (l *layout) first(size uint64) slot { return l.byAddress.firstWith(size) }

// tightest returns the block before a smallest hole of at least size, or 0.
func (l *layout) tightest(size uint64) slot { return l.bySize.ceiling(size) }

// add puts a block after prev.
func (l *layout) add(s, prev slot, p place) {
	p.prev, p.next = prev, l.places[prev].next
	l.places[s] = p
	l.places[prev].next, l.places[p.next].prev = s, s
	l.byAddress.insertBetween(s, p.start, prev, p.next)
	l.measure(s)
	l.measure(prev)
}

func (l *layout) remove(s slot) {
	p := &l.places[s]
	l.places[p.prev].next, l.places[p.next].prev = p.next, p.prev
	l.measure(p.prev)
	if l.sorted && l.gapAfter(s) > 0 {
		l.bySize.remove(s)
	}
	l.byAddress.remove(s)
}

// measure brings the trees up to date with the hole after a block.
func (l *layout) measure(s slot) {
	if !l.tracked {
		return
	}
	lo, hi := l.holeAfter(s)
	old, gap := l.gapAfter(s), subSat(hi, lo)
	if gap == old {
		return
	}
	l.byAddress.set(s, gap)
	if l.sorted && old > 0 {
		l.bySize.remove(s)
	}
	if l.sorted && gap > 0 {
		l.bySize.insert(s, gap)
	}
}
