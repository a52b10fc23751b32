package bestfit

// The treap of one class. Most classes hold one hole or none, so the code is quickest there. Parent
// links let a hole leave without a search.

// settle enters the loose hole, if there is one, in the tree of its class, and makes another loose.
func (b *bins) settle(nextLoose int) {
	at := b.loose
	if b.loose = nextLoose; at == none {
		return
	}
	holes := b.holes
	h := &holes[at]
	class := classOf(h.size)
	h.class = uint32(class)
	first := &b.firsts[class]
	if *first == none {
		*first, h.parent, h.child = at, none, [2]int{}
		b.filled.add(class)
		return
	}
	// Climb from the first hole to the lowest subtree that the new one belongs in.
	top := *first
	parent := holes[top].parent
	for parent != none && (holes[parent].priority < h.priority || holes[parent].before(h)) {
		top, parent = parent, holes[parent].parent
	}
	if h.before(&holes[*first]) {
		*first = at
	}
	place := &holes[parent].child[low]
	*place = top // for the root this borrows a link of none
	for *place != none && holes[*place].priority > h.priority {
		parent = *place
		if p := &holes[parent]; h.before(p) {
			place = &p.child[low]
		} else {
			place = &p.child[high]
		}
	}
	// The hole takes the place of a subtree, which is split to become its children.
	rest := *place
	*place, h.parent = at, parent
	lows, highs, lowOwner, highOwner := &h.child[low], &h.child[high], at, at
	for rest != none {
		if r := &holes[rest]; r.before(h) {
			*lows, r.parent = rest, lowOwner
			lows, lowOwner, rest = &r.child[high], rest, r.child[high]
		} else {
			*highs, r.parent = rest, highOwner
			highs, highOwner, rest = &r.child[low], rest, r.child[low]
		}
	}
	*lows, *highs, holes[none].child[low] = none, none, none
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
	if first := &b.firsts[h.class]; *first == at {
		if *first = parent; right != none {
			*first = b.outermost(right, low)
		}
	}
	place := &holes[parent].child[low]
	if *place != at {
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
	holes[*place].parent = parent  // that of none is never read
	holes[none].child[high] = none // the place of a root
}
