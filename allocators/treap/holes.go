package treap

import "math/bits"

// A hole is a free stretch of the region, and a node of the tree.
type hole struct {
	offset, size int
	child        [2]*hole
	under        [2]int // the largest size in each child's subtree, or 0
	parent       *hole
	prev, next   *hole // in the ring
	priority     uint32
	side         uint32 // of its parent, on which it hangs
}

// The sides of a node. An index of side&1 spares the check of bounds.
const (
	low  = 0
	high = 1
)

func (n *hole) end() int { return n.offset + n.size }

// largest returns the largest size in the subtree of n.
func (n *hole) largest() int { return max(n.size, n.under[low], n.under[high]) }

// A tree holds the holes, as a treap and as a ring, both in order of offset.
type tree struct {
	// Two nodes that are not holes spare the code every test for an end. Both have a size of 0, and
	// lie where they touch no block. The tree hangs on the low side of last.
	origin, last hole

	// For each stretch of the region, a node that was near it when it last changed. Far stretches
	// share a finger, and its node may have moved or gone since, so a finger is only a guess.
	fingers []*hole

	spare  *hole // unused nodes, linked by next
	count  int
	random uint64
}

// Chosen on the traces of real programs, where most frees then need no search, and most requests
// a short one.
const (
	fingerSpan  = 1024
	mostFingers = 1024
	cutFavour   = 16 // a cut draws from the top sixteenth of the priorities
)

func (t *tree) finger(offset int) **hole {
	return &t.fingers[uint(offset)/fingerSpan&uint(len(t.fingers)-1)]
}

// reset leaves one hole of size bytes, or none for 0.
func (t *tree) reset(size int) {
	if t.count != 0 {
		t.last.prev.next, t.spare = t.spare, t.origin.next
	}
	t.origin = hole{offset: -1, next: &t.last}
	t.last = hole{offset: size + 1, prev: &t.origin, priority: 1<<32 - 1}
	t.count = 0
	if t.fingers == nil {
		t.fingers = make([]*hole, min(1<<bits.Len(uint(size/fingerSpan)), mostFingers))
	}
	for i := range t.fingers {
		t.fingers[i] = &t.origin
	}
	if size != 0 {
		t.insert(&t.origin, 0, size)
	}
}

func (t *tree) largest() int { return t.last.under[low] }

// first returns the lowest hole of at least size bytes. There must be one.
func (t *tree) first(size int) *hole { return t.last.child[low].first(size) }

func (n *hole) first(size int) *hole {
	for {
		switch {
		case n.under[low] >= size:
			n = n.child[low]
		case n.size >= size:
			return n
		default:
			n = n.child[high]
		}
	}
}

// following returns the lowest hole after n of at least size bytes, or nil.
func (n *hole) following(size int) *hole {
	for n.under[high] < size {
		for n.parent != nil && n.parent.child[high] == n {
			n = n.parent
		}
		if n = n.parent; n == nil || n.size >= size {
			return n
		}
	}
	return n.child[high].first(size)
}

// before returns the last hole that starts at or before offset, or the origin.
func (t *tree) before(offset int) *hole {
	if n := t.guess(offset); n != nil {
		return n
	}
	return t.search(offset)
}

// guess is before, from a finger. It returns nil if that is too far off.
func (t *tree) guess(offset int) *hole {
	n := *t.finger(offset)
	if offset < n.offset {
		n = n.prev
	}
	if n.offset <= offset && offset < n.next.offset {
		return n
	}
	return nil
}

// search is before, from the root.
func (t *tree) search(offset int) *hole {
	found := &t.origin
	for n := t.last.child[low]; n != nil; {
		if n.offset <= offset {
			found, n = n, n.child[high]
		} else {
			n = n.child[low]
		}
	}
	return found
}

// cut takes size bytes off the low end of a hole, and returns their offset. A hole that is cut often
// has the best of many priorities, which keeps it near the root.
func (t *tree) cut(n *hole, size int) int {
	offset := n.offset
	if n.size == size {
		*t.finger(offset) = n.prev
		t.remove(n)
		return offset
	}
	n.offset += size
	n.size -= size
	*t.finger(offset) = n
	n.shrunk()
	if priority := ^(t.nextPriority() / cutFavour); priority > n.priority {
		n.promote(priority)
	}
	return offset
}

// release frees a stretch between the node before and the next, and returns the hole that holds it.
func (t *tree) release(before *hole, offset, size int) *hole {
	n, after := before, before.next
	switch joinsBefore, joinsAfter := before.end() == offset, after.offset == offset+size; {
	case joinsAfter:
		n = after
		n.offset = offset
		n.size += size
		if joinsBefore {
			n.offset = before.offset
			n.size += before.size
			n.grown()
			t.remove(before)
		}
	case joinsBefore:
		n.size += size
	default:
		return t.insert(before, offset, size)
	}
	*t.finger(offset) = n
	n.grown()
	return n
}
