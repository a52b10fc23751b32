package blocks

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allocheck/allocheck/model"
)

// The machine's index must give the same holes, and the same answers, as the reference model.
func TestLayoutAgreesWithTheModel(t *testing.T) {
	const capacity = 2000
	r := rand.New(rand.NewPCG(1, 1))
	reference := model.Allocator{Policy: model.WorstFit, Capacity: capacity}
	var l layout
	l.reserve(128)
	l.begin(capacity, true, true)
	live := map[slot]uint64{}
	for range 5000 {
		s, size := head+1+slot(r.IntN(100)), 1+r.Uint64N(60)
		if at, ok := live[s]; ok {
			if err := reference.Free(at); err != nil {
				t.Fatal(err)
			}
			l.remove(s)
			delete(live, s)
		} else if at, err := reference.AllocAligned(size, 1<<r.IntN(5)); err == nil {
			l.add(s, l.before(at), at, at+size, room{at, at + size})
			live[s] = at
		}

		var starts, sizes []uint64 // of the model's holes that hold size
		widest, probe, free := uint64(0), r.Uint64N(capacity-size), false
		for hole := range slices.Values(reference.Holes()) {
			widest = max(widest, hole.Size)
			free = free || hole.Offset <= probe && probe+size <= hole.Offset+hole.Size
			if hole.Size >= size {
				starts, sizes = append(starts, hole.Offset), append(sizes, hole.Size)
			}
		}
		if l.widest() != widest {
			t.Fatalf("the widest hole is %d, and the index says %d", widest, l.widest())
		}
		if other := l.collision(l.before(probe), probe, probe+size); (other == 0) != free {
			t.Fatalf("[%d, +%d) is free: %v, and the index says that it meets slot %d", probe, size, free, other)
		}
		first, tightest := l.first(size), l.tightest(size)
		if len(starts) == 0 && (first != 0 || tightest != 0) ||
			len(starts) > 0 && (l.places[first].hi != starts[0] || l.gapAfter(tightest) != slices.Min(sizes)) {
			t.Fatalf("%d fits at %v, in holes of %v; the index says first %d, tightest %d", size, starts, sizes, l.places[first].hi, l.gapAfter(tightest))
		}
	}
}

// Blocks in order of address, between holes of one size, are the worst case for a search tree.
func TestLayoutDepthGrowsWithTheLogarithm(t *testing.T) {
	const count, bits = 1 << 20, 20
	var l layout
	l.reserve(count + 2)
	l.begin(2*count, true, true)
	for i := range uint64(count) {
		s := head + 1 + slot(i)
		l.add(s, s-1, 2*i, 2*i+1, room{2 * i, 2*i + 1})
	}
	for _, tree := range []*tree{&l.byAddress, &l.bySize} {
		for s := head + 1; s < count; s += 997 {
			depth := 0
			for at := s; at != 0; at = tree.nodes[at].parent {
				depth++
			}
			if depth > 3*bits {
				t.Fatalf("a node lies %d deep among 2^%d", depth, bits)
			}
		}
	}
}
