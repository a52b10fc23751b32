package bestfit

import (
	"math"
	"math/bits"
	"testing"

	"github.com/allocheck/allocheck/internal/base/racebuild"
)

func TestClassesRiseWithSize(t *testing.T) {
	for size, want := range map[uint64]uint{1: 1, 127: 127, 128: 128, 129: 128, 130: 129, 255: 191, 256: 192, math.MaxUint64: 3775} {
		if got := classOf(size); got != want {
			t.Errorf("classOf(%d) = %d, want %d", size, got, want)
		}
	}
	for shift := range 58 {
		for step := uint64(64); step < 128; step++ {
			if first := step << shift; classOf(first) != classOf(first-1)+1 {
				t.Fatalf("no class starts at %d", first)
			}
		}
	}
}

func TestBitmap(t *testing.T) {
	members := []uint{1, 63, 64, 130, 3775}
	var m bitmap
	for _, class := range members {
		m.add(class)
	}
	for ; ; members = members[:len(members)-1] {
		var last uint
		for _, class := range members {
			if m.above(last) != class || m.above(class-1) != class {
				t.Fatalf("in %v, %d does not follow %d", members, class, last)
			}
			last = class
		}
		if m.above(last) != 0 || m.highest() != last {
			t.Fatalf("%v does not end at %d", members, last)
		}
		if last == 0 {
			return
		}
		m.remove(last)
	}
}

func (b *bins) height(at int) int {
	if at == none {
		return 0
	}
	return 1 + max(b.height(b.holes[at].child[low]), b.height(b.holes[at].child[high]))
}

// A call walks a fixed number of paths in the trees, so their height bounds its work. The holes all
// fall in one class, in the orders that make a plain search tree a list.
func TestWorkGrowsWithTheLogarithm(t *testing.T) {
	const least = 1 << 40
	for _, c := range []struct{ count, fall uint64 }{{1000, 0}, {1000, 1}, {100_000, 1}, {1_000_000, 0}} {
		if racebuild.Enabled && c.count > 1000 {
			continue // one goroutine has no races, and the detector makes it slow
		}
		a := mustNew(t, math.MaxUint64)
		blocks := make([]Block, 0, c.count/2)
		for i := range c.count {
			if b := mustAlloc(t, a, least+c.fall*(c.count-i)); i%2 == 0 {
				blocks = append(blocks, b)
			}
		}
		mustFree(t, a, blocks...)
		again := blocks[:c.count/8]
		for i := range again {
			again[i] = mustAlloc(t, a, least)
		}
		mustFree(t, a, again...)
		height, limit := a.height(a.root(a.firsts[classOf(least)])), 3*bits.Len64(c.count)
		if height > limit || height < limit/4 {
			t.Errorf("%+v: a height of %d, want %d to %d", c, height, limit/4, limit)
		}
	}
}

func TestRecordsAreReused(t *testing.T) {
	a := mustNew(t, 1000)
	for range 100 {
		x, y, z := mustAlloc(t, a, 1), mustAlloc(t, a, 2), mustAlloc(t, a, 3)
		mustFree(t, a, x, z, y)
	}
	if len(a.blocks) != 4 || len(a.holes) != 3 {
		t.Errorf("%d blocks and %d holes are on record, want 4 and 3", len(a.blocks), len(a.holes))
	}
}
