package blocks

// A tree is a treap of slots, ordered by key, that knows the largest value under each node.
// Slot 0 is the nil node. Every operation takes time logarithmic in the number of nodes.
type tree struct {
	nodes []node
	root  slot
	rand  uint32 // the state of the generator of priorities
}

type node struct {
	key, value uint64
	most       uint64 // the largest value in its subtree
	child      [2]slot
	parent     slot
	priority   uint32
}

func (t *tree) clear() { t.root = 0 }

func (t *tree) reserve(n int) {
	if n > len(t.nodes) {
		t.nodes = append(t.nodes, make([]node, n-len(t.nodes))...)
	}
}

// floor returns the last node whose key is at most key, or 0.
func (t *tree) floor(key uint64) slot {
	found, nodes := slot(0), t.nodes
	for at := t.root; at != 0; {
		n := &nodes[at]
		side := 0
		if n.key <= key {
			found, side = at, 1
		}
		at = n.child[side]
	}
	return found
}

// ceiling returns the first node whose key is at least key, or 0.
func (t *tree) ceiling(key uint64) slot {
	found, nodes := slot(0), t.nodes
	for at := t.root; at != 0; {
		n := &nodes[at]
		side := 1
		if n.key >= key {
			found, side = at, 0
		}
		at = n.child[side]
	}
	return found
}

// most returns the largest value.
func (t *tree) most() uint64 { return t.nodes[t.root].most }

// firstWith returns the first node whose value is at least value, which is above 0, or 0.
func (t *tree) firstWith(value uint64) slot {
	for at := t.root; t.nodes[at].most >= value; {
		n := &t.nodes[at]
		switch {
		case t.nodes[n.child[0]].most >= value:
			at = n.child[0]
		case n.value >= value:
			return at
		default:
			at = n.child[1]
		}
	}
	return 0
}

// insert adds a node with value 0, after any with the same key.
func (t *tree) insert(s slot, key uint64) {
	parent, side, nodes := slot(0), 0, t.nodes
	for at := t.root; at != 0; at = nodes[at].child[side] {
		parent, side = at, 0
		if nodes[at].key <= key {
			side = 1
		}
	}
	t.rand = t.rand*747796405 + 2891336453
	n := &t.nodes[s]
	*n = node{key: key, parent: parent, priority: (t.rand ^ t.rand>>15) * 277803737}
	if parent == 0 {
		t.root = s
		return
	}
	t.nodes[parent].child[side] = s
	for n.parent != 0 && t.nodes[n.parent].priority < n.priority {
		t.rotateUp(s)
	}
}

// substitute puts other in the place of old, with a key that keeps the order.
func (t *tree) substitute(old, other slot, key uint64) {
	nodes := t.nodes
	o, n := &nodes[old], &nodes[other]
	n.key, n.value, n.most, n.priority = key, o.value, o.most, o.priority
	low, high := o.child[0], o.child[1]
	n.child[0], n.child[1] = low, high
	nodes[low].parent, nodes[high].parent = other, other // that of the nil node is never read
	t.replace(o.parent, old, other)
}

func (t *tree) remove(s slot) {
	t.set(s, 0)
	n := &t.nodes[s]
	for n.child[0] != 0 && n.child[1] != 0 {
		child := n.child[0]
		if t.nodes[n.child[1]].priority > t.nodes[child].priority {
			child = n.child[1]
		}
		t.rotateUp(child)
	}
	t.replace(n.parent, s, n.child[0]|n.child[1])
}

// set changes a node's value.
func (t *tree) set(s slot, value uint64) {
	nodes := t.nodes
	if nodes[s].value == value {
		return
	}
	nodes[s].value = value
	for s != 0 {
		n := &nodes[s]
		most := max(n.value, nodes[n.child[0]].most, nodes[n.child[1]].most)
		if most == n.most {
			return
		}
		n.most, s = most, n.parent
	}
}

// rotateUp rotates a node above its parent.
func (t *tree) rotateUp(s slot) {
	nodes := t.nodes
	n := &nodes[s]
	parent := n.parent
	p := &nodes[parent]
	side := 0
	if p.child[1] == s {
		side = 1
	}
	inner := n.child[1-side]
	if p.child[side] = inner; inner != 0 {
		nodes[inner].parent = parent
	}
	t.replace(p.parent, parent, s)
	n.child[1-side], p.parent = parent, s
	n.most, p.most = p.most, max(p.value, nodes[p.child[0]].most, nodes[p.child[1]].most)
}

// replace puts other, which may be 0, where old hangs under parent.
func (t *tree) replace(parent, old, other slot) {
	if other != 0 {
		t.nodes[other].parent = parent
	}
	switch p := &t.nodes[parent]; {
	case parent == 0:
		t.root = other
	case p.child[0] == old:
		p.child[0] = other
	default:
		p.child[1] = other
	}
}
