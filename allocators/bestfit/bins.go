package bestfit

// bins keep the holes in order of size and then of offset: a treap for each class. Most classes hold
// one hole or none, so the code is quickest there. Parent links let a hole leave without a search.
type bins struct {
	nodes  []node
	roots  []int // by class
	holes  int
	filled bitmap // the classes that have a root
}

// The sides of a node.
const (
	low  = 0
	high = 1
)

// priority orders a treap from the root down. A hash of the slot is as good as a random number, and
// needs no room in the node.
func priority(slot int) uint64 {
	const odd = 0x9e3779b97f4a7c15
	x := uint64(slot) * odd
	return (x ^ x>>32) * odd
}

// sideOf returns the side of n on which the hole other belongs.
func (n *node) sideOf(other *node) int {
	if other.size > n.size || other.size == n.size && other.offset > n.offset {
		return high
	}
	return low
}

// tightest returns the first hole of at least size bytes, or head.
func (b *bins) tightest(size uint64) int {
	class := classOf(size)
	if class >= uint(len(b.roots)) {
		return head
	}
	best := head
	for at := b.roots[class]; at != head; {
		if n := &b.nodes[at]; n.size >= size {
			best, at = at, n.child[low]
		} else {
			at = n.child[high]
		}
	}
	if best != head {
		return best
	}
	return b.outermost(b.roots[b.filled.above(class)], low)
}

// following returns the hole that comes after a hole, or head.
func (b *bins) following(hole int) int {
	if right := b.nodes[hole].child[high]; right != head {
		return b.outermost(right, low)
	}
	for at := hole; b.nodes[at].parent != head; at = b.nodes[at].parent {
		if parent := b.nodes[at].parent; b.nodes[parent].child[low] == at {
			return parent
		}
	}
	return b.outermost(b.roots[b.filled.above(classOf(b.nodes[hole].size))], low)
}

// outermost returns the first or last hole of a subtree, or head for an empty one.
func (b *bins) outermost(at, side int) int {
	for b.nodes[at].child[side] != head {
		at = b.nodes[at].child[side]
	}
	return at
}

// reshape gives a hole a new place and size.
func (b *bins) reshape(hole int, offset, size uint64) {
	n := &b.nodes[hole]
	if alone := n.parent|n.child[low]|n.child[high] == head; alone && classOf(size) == classOf(n.size) {
		n.offset, n.size = offset, size
		return
	}
	b.removeHole(hole)
	n.offset, n.size = offset, size
	b.addHole(hole)
}

// addHole enters a node in the tree of its class.
func (b *bins) addHole(hole int) {
	b.holes++
	nodes := b.nodes
	n := &nodes[hole]
	class := classOf(n.size)
	link := &b.roots[class]
	if *link == head {
		*link, n.parent, n.child = hole, head, [2]int{}
		b.filled.add(class)
		return
	}
	parent, rank := head, priority(hole)
	for *link != head && priority(*link) > rank {
		parent = *link
		link = &nodes[parent].child[nodes[parent].sideOf(n)]
	}
	// The hole takes the place of a subtree, which is split to become its children.
	rest := *link
	*link, n.parent = hole, parent
	ends, owners := [2]*int{&n.child[low], &n.child[high]}, [2]int{hole, hole}
	for rest != head {
		r := &nodes[rest]
		side := n.sideOf(r)
		*ends[side], r.parent = rest, owners[side]
		ends[side], owners[side] = &r.child[1-side], rest
		rest = r.child[1-side]
	}
	*ends[low], *ends[high] = head, head
}

// removeHole takes a node out of its tree, and joins its children in its place.
func (b *bins) removeHole(hole int) {
	b.holes--
	nodes := b.nodes
	n := &nodes[hole]
	parent, left, right := n.parent, n.child[low], n.child[high]
	link := &nodes[parent].child[low]
	if parent == head {
		class := classOf(n.size)
		link = &b.roots[class]
		if left|right == head {
			b.filled.remove(class)
		}
	} else if *link != hole {
		link = &nodes[parent].child[high]
	}
	for left != head && right != head {
		if priority(left) > priority(right) {
			*link, nodes[left].parent = left, parent
			parent, link = left, &nodes[left].child[high]
			left = *link
		} else {
			*link, nodes[right].parent = right, parent
			parent, link = right, &nodes[right].child[low]
			right = *link
		}
	}
	*link = left | right
	nodes[*link].parent = parent // the head's parent is never read
}
