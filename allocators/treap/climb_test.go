package treap

import (
	"math"
	"testing"
)

// The priorities take every value in turn, and so one day that of the node from which the tree hangs.
func TestTheHighestPriorityStopsAtTheRoot(t *testing.T) {
	h, _ := checkerboard(t, 32, 32)
	n := h.holes.origin.next
	n.promote(math.MaxUint32)
	if h.holes.last.child[low] != n {
		t.Error("the hole is not the root")
	}
	if err := h.Validate(); err != nil {
		t.Error(err)
	}
}

// Holes of one size are common, and one more must not cost a walk to the root.
func TestGrowthStopsAtAnEqualHole(t *testing.T) {
	var grandparent hole // which is told nothing, so a visit would show
	parent := &hole{parent: &grandparent, under: [2]int{low: 48}}
	n := &hole{parent: parent, size: 48}
	grandparent.child[low], parent.child[low] = parent, n
	n.grown()
	if grandparent.under[low] != 0 {
		t.Error("it went past a parent that knew of a hole as large")
	}
}
