package bestfit

// The treap of one class. Most classes hold one hole or none, so the code is quickest there. Parent
// links let a hole leave without a search.

// insert enters a hole in the tree of its class.
func (b *bins) insert(at int) {
	holes := b.holes
	h := &holes[at]
	class := classOf(h.size)
	h.class = uint32(class)
	place := &b.roots[class]
	if *place == none {
		*place, h.parent, h.child = at, none, [2]int{}
		b.filled.add(class)
		return
	}
	parent := none
	for *place != none && holes[*place].priority > h.priority {
		parent = *place
		place = &holes[parent].child[holes[parent].side(h)]
	}
	// The hole takes the place of a subtree, which is split to become its children.
	rest := *place
	*place, h.parent = at, parent
	ends, owners := [2]*int{&h.child[low], &h.child[high]}, [2]int{at, at}
	for rest != none {
		r := &holes[rest]
		side := h.side(r)
		*ends[side], r.parent = rest, owners[side]
		ends[side], owners[side], rest = &r.child[side^1], rest, r.child[side^1]
	}
	*ends[low], *ends[high] = none, none
}

// remove takes a hole out of its tree, and joins its children in its place.
func (b *bins) remove(at int) {
	holes := b.holes
	h := &holes[at]
	parent, left, right := h.parent, h.child[low], h.child[high]
	if parent|left|right == none {
		b.vacate(uint(h.class))
		return
	}
	place := &holes[parent].child[low]
	if parent == none {
		place = &b.roots[h.class]
	} else if *place != at {
		place = &holes[parent].child[high]
	}
	for left != none && right != none {
		if l, r := &holes[left], &holes[right]; l.priority > r.priority {
			*place, l.parent = left, parent
			parent, place, left = left, &l.child[high], l.child[high]
		} else {
			*place, r.parent = right, parent
			parent, place, right = right, &r.child[low], r.child[low]
		}
	}
	*place = left | right
	holes[*place].parent = parent // that of none is never read
}
