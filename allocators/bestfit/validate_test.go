package bestfit

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/allocators"
)

// A fixture has 16 holes of 8 bytes in one tree, each followed by a block. Its last hole is loose,
// and it has spare records of both kinds.
type fixture struct {
	*Allocator
	root, leaf, first, second *hole
	rootAt                    int
}

func newFixture(t *testing.T) fixture {
	a := mustNew(t, 1024, Granule(4), Base(64))
	var blocks []Block
	for range 35 {
		blocks = append(blocks, mustAlloc(t, a, 8))
	}
	for i := 0; i <= 32; i += 2 {
		mustFree(t, a, blocks[i])
	}
	mustFree(t, a, blocks[34], blocks[33])
	if err := a.Validate(); err != nil {
		t.Fatal(err)
	}
	root := a.root(a.firsts[8])
	first := a.outermost(root, low)
	leaf := root
	for h := a.holes[leaf]; h.child != [2]int{}; h = a.holes[leaf] {
		leaf = max(h.child[low], h.child[high])
	}
	return fixture{a, &a.holes[root], &a.holes[leaf], &a.holes[first], &a.holes[a.following(first)], root}
}

func TestValidateFindsCorruption(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(p fixture)
		want  string
	}{
		"link to no hole":       {func(p fixture) { p.blocks[head].next = -len(p.holes) }, "the hole after it"},
		"hole's back link":      {func(p fixture) { p.second.prev = head }, "the hole after it"},
		"link to no block":      {func(p fixture) { p.first.next = len(p.blocks) }, "the block after it"},
		"holes touch":           {func(p fixture) { p.first.next = -p.rootAt }, "the block after it"},
		"block's back link":     {func(p fixture) { p.blocks[p.first.next].prev = head }, "the block after it"},
		"no stamp":              {func(p fixture) { p.blocks[p.first.next].stamp = 0 }, "the block after it"},
		"no room for the block": {func(p fixture) { p.second.offset -= 8 }, "does not fit"},
		"before the region":     {func(p fixture) { p.first.offset -= 4 }, "does not fit"},
		"starts at the end":     {func(p fixture) { p.holes[p.loose].offset = 64 + 1024 }, "does not fit"},
		"ends past the region":  {func(p fixture) { p.granule, p.holes[p.loose].size = 1, p.holes[p.loose].size+1 }, "does not fit"},
		"empty hole":            {func(p fixture) { p.first.size = 0 }, "does not fit"},
		"part of a granule":     {func(p fixture) { p.first.size-- }, "does not fit"},
		"count of blocks":       {func(p fixture) { p.slots.taken-- }, "16 blocks, and 17 holes of 896 bytes, but the counts say 15, 17 and 896"},
		"count of holes":        {func(p fixture) { p.nodes.taken++ }, "the counts say"},
		"count of bytes":        {func(p fixture) { p.used++ }, "the counts say"},
		"spare blocks lost":     {func(p fixture) { p.slots.indexes = p.slots.indexes[:p.slots.taken] }, "spare blocks"},
		"block spare twice":     {func(p fixture) { p.slots.indexes[p.slots.taken] = p.slots.indexes[p.slots.taken+1] }, "spare blocks"},
		"live block is spare":   {func(p fixture) { p.slots.indexes[p.slots.taken] = p.first.next }, "spare blocks"},
		"live hole is spare":    {func(p fixture) { p.nodes.indexes[p.nodes.taken] = p.rootAt }, "spare holes"},
		"none is spare":         {func(p fixture) { p.nodes.indexes[p.nodes.taken] = none }, "spare holes"},
		"spare hole is no hole": {func(p fixture) { p.nodes.indexes[p.nodes.taken] = len(p.holes) }, "spare holes"},
		"first of a class":      {func(p fixture) { p.firsts[8] = p.rootAt }, "class 8 is wrong about its first"},
		"first of no class":     {func(p fixture) { p.firsts[9] = p.rootAt }, "class 9 is wrong about its first"},
		"first is no hole":      {func(p fixture) { p.firsts[8] = len(p.holes) }, "class 8 is wrong about its first"},
		"parents loop":          {func(p fixture) { p.root.parent = p.firsts[8] }, "wrong parent"},
		"bit set":               {func(p fixture) { p.filled.add(9) }, "bitmap"},
		"bit clear":             {func(p fixture) { p.filled.remove(8) }, "bitmap"},
		"spare hole is loose":   {func(p fixture) { p.loose = p.nodes.indexes[p.nodes.taken] }, "the loose hole"},
		"no hole is loose":      {func(p fixture) { p.loose = none }, "hold 16 holes of 17"},
		"loose hole in a tree":  {func(p fixture) { p.leaf.child[low] = p.loose }, "is loose, or not"},
		"no hole in a tree":     {func(p fixture) { p.leaf.child[high] = len(p.holes) }, "is loose, or not"},
		"parent":                {func(p fixture) { p.leaf.parent = none }, "wrong parent"},
		"priority":              {func(p fixture) { p.root.priority = 0 }, "wrong parent"},
		"recorded class":        {func(p fixture) { p.leaf.class++ }, "not of class 8"},
		"real class":            {func(p fixture) { p.first.size, p.used = 4, p.used+4 }, "not of class 8"},
		"order":                 {func(p fixture) { slices.Reverse(p.holes[p.root.child[high]].child[:]) }, "out of order"},
	} {
		p := newFixture(t)
		c.spoil(p)
		if err := p.Validate(); !errors.Is(err, allocators.ErrCorrupt) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
