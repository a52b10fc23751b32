package bestfit

// A hole is a free stretch of the region, and a node in the tree of its class.
type hole struct {
	offset, size uint64
	prev, next   int // the blocks on either side, which may be the head

	parent          int
	child           [2]int
	class, priority uint32
}

// none is the index of no hole. The hole there has a size of 0 and no children.
const none = 0

// The sides of a hole in a tree.
const (
	low  = 0
	high = 1
)

// before is the order of best fit: by size, and then by offset.
func (h *hole) before(other *hole) bool {
	return h.size < other.size || h.size == other.size && h.offset < other.offset
}

// bins keep the holes in order, with a treap for each class.
//
// The hole that changed last is loose: it is in no tree. Programs tend to free blocks that touch, to
// cut one hole again and again, and to ask for what they have just freed. None of that visits a tree.
type bins struct {
	holes  []hole
	loose  int
	nodes  stock  // of holes
	firsts []int  // of each class. Most requests take that hole, and the root lies above it.
	filled bitmap // the classes that have a first
}

// reset leaves one hole, which is loose and has the head on both sides.
func (b *bins) reset(offset, size uint64) {
	for class := b.filled.above(0); class != 0; class = b.filled.above(class) {
		b.vacate(class)
	}
	b.holes = append(b.holes[:0], hole{})
	b.nodes.clear()
	at := b.newHole()
	b.loose, b.holes[at].offset, b.holes[at].size = at, offset, size
}

// newHole returns a hole that is in no tree, for the caller to describe.
func (b *bins) newHole() int {
	if b.nodes.empty() {
		b.nodes.grow()
		b.holes = append(b.holes, hole{priority: scramble(len(b.holes))})
	}
	return b.nodes.take()
}

// scramble is as good as a random number, and lets a run be repeated exactly.
func scramble(n int) uint32 {
	const odd = 0x9e3779b97f4a7c15
	x := uint64(n) * odd
	return uint32((x ^ x>>32) * odd >> 32)
}

// ceiling returns the first hole of a class's tree that has at least size bytes, or none.
func (b *bins) ceiling(class uint, size uint64) (best int) {
	for at := b.root(b.firsts[class]); at != none; {
		if h := &b.holes[at]; h.size >= size {
			best, at = at, h.child[low]
		} else {
			at = h.child[high]
		}
	}
	return best
}

// following returns the hole in the trees that comes after one, or none.
func (b *bins) following(at int) int {
	if right := b.holes[at].child[high]; right != none {
		return b.outermost(right, low)
	}
	for ; b.holes[at].parent != none; at = b.holes[at].parent {
		if parent := b.holes[at].parent; b.holes[parent].child[low] == at {
			return parent
		}
	}
	return b.firsts[b.filled.above(uint(b.holes[at].class))]
}

// root returns the top of the tree that a hole is in, or none for none.
func (b *bins) root(at int) int {
	for at != none && b.holes[at].parent != none {
		at = b.holes[at].parent
	}
	return at
}

// outermost returns the first or last hole of a subtree, or none for an empty one.
func (b *bins) outermost(at, side int) int {
	for b.holes[at].child[side] != none {
		at = b.holes[at].child[side]
	}
	return at
}

func (b *bins) vacate(class uint) {
	b.firsts[class] = none
	b.filled.remove(class)
}
