package treap

import "math"

// The changes to the shape of the treap. Each starts from the node, and goes up only as far as
// something changes.

// grown tells the ancestors of n that it may now be their largest hole.
func (n *hole) grown() {
	for size := n.size; n.parent != nil; n = n.parent {
		under := &n.parent.under[n.side&1]
		if *under >= size {
			return
		}
		*under = size
	}
}

// shrunk tells the ancestors of n that the largest hole of its subtree may be smaller.
func (n *hole) shrunk() {
	for ; n.parent != nil; n = n.parent {
		under, largest := &n.parent.under[n.side&1], n.largest()
		if *under == largest {
			return
		}
		*under = largest
	}
}

// lift rotates n into the place of its parent.
func (n *hole) lift() {
	parent, side := n.parent, n.side&1
	parent.parent.child[parent.side&1], n.parent = n, parent.parent
	n.side, parent.side = parent.side, 1-side
	inner := n.child[1-side]
	parent.child[side], parent.under[side] = inner, n.under[1-side]
	if inner != nil {
		inner.parent, inner.side = parent, side
	}
	n.child[1-side], n.under[1-side], parent.parent = parent, parent.largest(), n
}

// promote gives n a higher priority, and lifts it to the level that goes with that.
func (n *hole) promote(priority uint32) {
	for n.priority = priority; priority > n.parent.priority; {
		n.lift()
	}
}

// insert adds a hole just after the node before.
func (t *tree) insert(before *hole, offset, size int) *hole {
	n, after := t.spare, before.next
	if n == nil {
		n = t.moreNodes()
	}
	t.spare = n.next
	n.offset, n.size, n.prev, n.next = offset, size, before, after
	n.child[low], n.child[high], n.under = nil, nil, [2]int{}
	before.next, after.prev = n, n
	// Of two neighbours in a tree, just one has no child on the side that faces the other.
	if after.child[low] == nil {
		after.child[low], n.parent, n.side = n, after, low
	} else {
		before.child[high], n.parent, n.side = n, before, high
	}
	n.grown()
	n.promote(t.nextPriority())
	t.count++
	*t.finger(offset) = n
	return n
}

// remove takes a hole out, and keeps its node for insert.
func (t *tree) remove(n *hole) {
	for n.child[low] != nil && n.child[high] != nil {
		if n.child[low].priority > n.child[high].priority {
			n.child[low].lift()
		} else {
			n.child[high].lift()
		}
	}
	parent, side, heir := n.parent, n.side&1, n.child[low]
	if heir == nil {
		heir = n.child[high]
	}
	if heir != nil {
		heir.parent, heir.side = parent, side
	}
	parent.child[side], parent.under[side] = heir, max(n.under[low], n.under[high])
	parent.shrunk()
	n.prev.next, n.next.prev = n.next, n.prev
	n.offset, n.prev = math.MaxInt, n // so that a finger that is still on it misses
	n.next, t.spare = t.spare, n
	t.count--
}

// moreNodes returns a list of new nodes, about as many as are in use, side by side in memory.
func (t *tree) moreNodes() *hole {
	nodes := make([]hole, min(t.count+4, 1024))
	for i := range nodes[1:] {
		nodes[i].next = &nodes[i+1]
	}
	return &nodes[0]
}

// nextPriority returns the next priority. The sequence is fixed, so that a run can be repeated exactly.
func (t *tree) nextPriority() uint32 {
	t.random = t.random*6364136223846793005 + 1442695040888963407
	return uint32(t.random >> 32)
}
