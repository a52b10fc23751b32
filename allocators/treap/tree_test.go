package treap

import (
	"errors"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/base/racebuild"
)

func height(n *hole) int {
	if n == nil {
		return 0
	}
	return 1 + max(height(n.child[low]), height(n.child[high]))
}

// checkerboard fills a heap with count blocks, and frees every other one, lowest first: the order
// that makes a plain search tree a list.
func checkerboard(t *testing.T, count, size int) (*Heap, [][]byte) {
	h := mustNew(t, count*(size+Overhead))
	doomed, live := make([][]byte, 0, count/2), make([][]byte, 0, count/2)
	for range count / 2 {
		doomed, live = append(doomed, mustAlloc(t, h, size)), append(live, mustAlloc(t, h, size))
	}
	mustFree(t, h, doomed...)
	return h, live
}

// A call walks a fixed number of paths in the tree, so its height bounds the work.
func TestWorkGrowsWithTheLogarithm(t *testing.T) {
	for _, count := range []int{1000, 1_000_000} {
		if racebuild.Enabled && count > 1000 {
			continue // one goroutine has no races, and the detector makes it slow
		}
		h, live := checkerboard(t, count, 32)
		limit := 3 * bits.Len(uint(count))
		check := func(when string) {
			if got := height(h.holes.last.child[low]); got > limit || got < limit/4 {
				t.Errorf("%d blocks, %s: a height of %d, want %d to %d", count, when, got, limit/4, limit)
			}
		}
		check("freed in order")
		for range count / 4 {
			mustAlloc(t, h, 16)
		}
		check("cut in order")
		mustFree(t, h, live[:count/4]...)
		check("merged in order")
	}
}

func TestHoleInDemandRises(t *testing.T) {
	h, live := checkerboard(t, 1000, 48)
	mustFree(t, h, live[250])
	for range 50_000 {
		mustFree(t, h, mustAlloc(t, h, 100))
	}
	if n := h.holes.first(100); n.parent != &h.holes.last {
		t.Error("the hole that was cut most is not the root")
	}
}

// With the tree hidden, only a finger can find a block's neighbours.
func TestFingersSpareTheSearch(t *testing.T) {
	h, live := checkerboard(t, 1000, fingerSpan/2-Overhead)
	h.holes.last.child[low] = nil
	for _, b := range live {
		if offset, before, err := h.locate(b); err != nil || before.end() != offset || h.holes.before(before.offset) != before {
			t.Fatalf("the block at %d: %v", offset, err)
		}
	}
	for size, want := range map[int]int{32: 1, 2 * fingerSpan: 4, 4 * fingerSpan * mostFingers: mostFingers} {
		if got := len(mustNew(t, size).holes.fingers); got != want {
			t.Errorf("%d bytes have %d fingers, want %d", size, got, want)
		}
	}
}

func TestAlignedSearchSkipsSmallHoles(t *testing.T) {
	h, live := checkerboard(t, 100, 16)
	mustFree(t, h, live[3], live[20], live[40])
	var got []int
	for n := h.holes.first(33); n != nil; n = n.following(96) {
		got = append(got, n.offset/64)
	}
	if want := []int{3, 20, 40}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A fixture has 16 holes of 48 bytes, each followed by a block.
type fixture struct {
	*Heap
	root, first, second, final *hole
}

func TestValidateFindsCorruption(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(p fixture)
		want  string
	}{
		"parent":              {func(p fixture) { p.first.parent = p.first }, "wrong parent"},
		"side":                {func(p fixture) { p.root.side = high }, "wrong parent"},
		"priority":            {func(p fixture) { p.root.priority = 0 }, "wrong parent"},
		"largest too small":   {func(p fixture) { p.holes.last.under[low]-- }, "is 48, but its parent says 47"},
		"largest of nothing":  {func(p fixture) { p.final.under[high] = 1 }, "is 0, but its parent says 1"},
		"link back":           {func(p fixture) { p.second.prev = p.final }, "differ at the hole at 96"},
		"link on":             {func(p fixture) { p.first.next = p.final }, "differ at the hole at 96"},
		"last link on":        {func(p fixture) { p.final.next = p.first }, "end at different holes"},
		"last link back":      {func(p fixture) { p.holes.last.prev = p.first }, "end at different holes"},
		"holes touch":         {func(p fixture) { p.second.offset = 48 }, "does not lie clear"},
		"empty hole":          {func(p fixture) { p.first.size = 0 }, "not whole granules"},
		"part of a granule":   {func(p fixture) { p.first.size-- }, "not whole granules"},
		"past the region":     {func(p fixture) { p.final.offset += 64 }, "not whole granules"},
		"count of holes":      {func(p fixture) { p.holes.count++ }, "16 holes, but the count says 17"},
		"count of blocks":     {func(p fixture) { p.allocs++ }, "16 blocks of 768 bytes, but the counts say 17 and 768"},
		"count of bytes":      {func(p fixture) { p.used++ }, "the counts say 16 and 769"},
		"hole over a block":   {func(p fixture) { p.second.offset -= 16 }, "header at 48"},
		"room for no block":   {func(p fixture) { p.second.offset -= 32 }, "header at 48"},
		"block too long":      {func(p fixture) { p.sign(48, 33) }, "header at 48"},
		"header past the end": {func(p fixture) { p.memory = p.memory[:len(p.memory)-40] }, "header at 1488"},
	} {
		h, _ := checkerboard(t, 32, 32)
		if err := h.Validate(); err != nil {
			t.Fatal(err)
		}
		first := h.holes.origin.next
		c.spoil(fixture{h, h.holes.last.child[low], first, first.next, h.holes.last.prev})
		if err := h.Validate(); !errors.Is(err, allocators.ErrCorrupt) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
