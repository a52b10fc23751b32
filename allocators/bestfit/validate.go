package bestfit

import (
	"errors"
	"fmt"
)

// checkLinks makes it safe for the other checks to follow any link.
func (a *Allocator) checkLinks() error {
	for slot := range a.nodes {
		n := &a.nodes[slot]
		if max(uint(n.next), uint(n.child[low]), uint(n.child[high])) >= uint(len(a.nodes)) {
			return fmt.Errorf("node %d links to no node", slot)
		}
	}
	return nil
}

// checkRing ends even if the links form a loop, since a node can point back at only one other.
func (a *Allocator) checkRing() error {
	var covered, used uint64
	var blocks, holes int
	for prev, at := head, a.nodes[head].next; ; prev, at = at, a.nodes[at].next {
		n := &a.nodes[at]
		if n.prev != prev {
			return fmt.Errorf("node %d follows node %d, but points back at node %d", at, prev, n.prev)
		}
		if at == head {
			break
		}
		switch {
		case n.offset != a.base+covered:
			return fmt.Errorf("the node at %d should start at %d", n.offset, a.base+covered)
		case n.size == 0 || n.size%a.granule != 0:
			return fmt.Errorf("the node at %d has a size of %d", n.offset, n.size)
		case n.stamp != 0:
			blocks++
			used += n.size
		case a.nodes[prev].stamp == 0:
			return fmt.Errorf("the hole at %d touches the hole before it", n.offset)
		default:
			holes++
		}
		covered += n.size
	}
	if covered != a.capacity {
		return fmt.Errorf("the nodes cover %d bytes of %d", covered, a.capacity)
	}
	if used != a.used || blocks != a.blocks() || holes != a.holes {
		return fmt.Errorf("there are %d holes and %d blocks of %d bytes, but the counts say %d, %d and %d",
			holes, blocks, used, a.holes, a.blocks(), a.used)
	}
	return nil
}

func (a *Allocator) checkSpare() error {
	at := a.spare
	for range len(a.nodes) - 1 - a.blocks() - a.holes {
		if at == head || a.nodes[at].stamp != 0 {
			return errors.New("a node is neither in the ring nor spare")
		}
		at = a.nodes[at].next
	}
	if at != head {
		return errors.New("too many nodes are spare")
	}
	return nil
}

func (a *Allocator) checkBins() error {
	var filled bitmap
	walk := treeWalk{nodes: a.nodes, last: &a.nodes[head]}
	for class, root := range a.roots {
		if root == head {
			continue
		}
		filled.add(uint(class))
		if err := walk.check(root, head, uint(class)); err != nil {
			return err
		}
	}
	if filled != a.filled {
		return errors.New("the bitmap does not match the classes")
	}
	if walk.holes != a.holes {
		return fmt.Errorf("the classes hold %d holes of %d", walk.holes, a.holes)
	}
	return nil
}

// A treeWalk visits the holes of every class in order.
type treeWalk struct {
	nodes []node
	last  *node
	holes int
}

func (w *treeWalk) check(at, parent int, class uint) error {
	if at == head {
		return nil
	}
	n := &w.nodes[at]
	switch {
	case n.parent != parent:
		return fmt.Errorf("the hole at %d has the wrong parent", n.offset)
	case parent != head && priority(at) > priority(parent):
		return fmt.Errorf("the hole at %d outranks its parent", n.offset)
	case n.stamp != 0 || classOf(n.size) != class:
		return fmt.Errorf("the node at %d is no hole of class %d", n.offset, class)
	}
	if err := w.check(n.child[low], at, class); err != nil {
		return err
	}
	if w.last.sideOf(n) != high {
		return fmt.Errorf("the hole at %d is out of order in its class", n.offset)
	}
	w.last = n
	w.holes++
	return w.check(n.child[high], at, class)
}
