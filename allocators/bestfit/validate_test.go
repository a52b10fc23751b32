package bestfit

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/allocators"
)

// A patient has 16 holes of 8 bytes in one tree, each followed by a block. Its last hole is loose,
// and it has spare records of both kinds.
type patient struct {
	*Allocator
	root, leaf, first, second *hole
	rootAt                    int
}

func newPatient(t *testing.T) patient {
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
	return patient{a, &a.holes[root], &a.holes[leaf], &a.holes[first], &a.holes[a.following(first)], root}
}

func TestValidateFindsCorruption(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(p patient)
		want  string
	}{
		"link to no hole":       {func(p patient) { p.blocks[head].next = -len(p.holes) }, "the hole after it"},
		"hole's back link":      {func(p patient) { p.second.prev = head }, "the hole after it"},
		"link to no block":      {func(p patient) { p.first.next = len(p.blocks) }, "the block after it"},
		"holes touch":           {func(p patient) { p.first.next = -p.rootAt }, "the block after it"},
		"block's back link":     {func(p patient) { p.blocks[p.first.next].prev = head }, "the block after it"},
		"no stamp":              {func(p patient) { p.blocks[p.first.next].stamp = 0 }, "the block after it"},
		"no room for the block": {func(p patient) { p.second.offset -= 8 }, "does not fit"},
		"before the region":     {func(p patient) { p.first.offset -= 4 }, "does not fit"},
		"starts at the end":     {func(p patient) { p.holes[p.loose].offset = 64 + 1024 }, "does not fit"},
		"ends past the region":  {func(p patient) { p.granule, p.holes[p.loose].size = 1, p.holes[p.loose].size+1 }, "does not fit"},
		"empty hole":            {func(p patient) { p.first.size = 0 }, "does not fit"},
		"part of a granule":     {func(p patient) { p.first.size-- }, "does not fit"},
		"count of blocks":       {func(p patient) { p.slots.taken-- }, "16 blocks, and 17 holes of 896 bytes, but the counts say 15, 17 and 896"},
		"count of holes":        {func(p patient) { p.nodes.taken++ }, "the counts say"},
		"count of bytes":        {func(p patient) { p.used++ }, "the counts say"},
		"spare blocks lost":     {func(p patient) { p.slots.indexes = p.slots.indexes[:p.slots.taken] }, "spare blocks"},
		"block spare twice":     {func(p patient) { p.slots.indexes[p.slots.taken] = p.slots.indexes[p.slots.taken+1] }, "spare blocks"},
		"live block is spare":   {func(p patient) { p.slots.indexes[p.slots.taken] = p.first.next }, "spare blocks"},
		"live hole is spare":    {func(p patient) { p.nodes.indexes[p.nodes.taken] = p.rootAt }, "spare holes"},
		"none is spare":         {func(p patient) { p.nodes.indexes[p.nodes.taken] = none }, "spare holes"},
		"spare hole is no hole": {func(p patient) { p.nodes.indexes[p.nodes.taken] = len(p.holes) }, "spare holes"},
		"first of a class":      {func(p patient) { p.firsts[8] = p.rootAt }, "class 8 is wrong about its first"},
		"first of no class":     {func(p patient) { p.firsts[9] = p.rootAt }, "class 9 is wrong about its first"},
		"first is no hole":      {func(p patient) { p.firsts[8] = len(p.holes) }, "class 8 is wrong about its first"},
		"parents loop":          {func(p patient) { p.root.parent = p.firsts[8] }, "wrong parent"},
		"bit set":               {func(p patient) { p.filled.add(9) }, "bitmap"},
		"bit clear":             {func(p patient) { p.filled.remove(8) }, "bitmap"},
		"spare hole is loose":   {func(p patient) { p.loose = p.nodes.indexes[p.nodes.taken] }, "the loose hole"},
		"no hole is loose":      {func(p patient) { p.loose = none }, "hold 16 holes of 17"},
		"loose hole in a tree":  {func(p patient) { p.leaf.child[low] = p.loose }, "is loose, or not"},
		"no hole in a tree":     {func(p patient) { p.leaf.child[high] = len(p.holes) }, "is loose, or not"},
		"parent":                {func(p patient) { p.leaf.parent = none }, "wrong parent"},
		"priority":              {func(p patient) { p.root.priority = 0 }, "wrong parent"},
		"recorded class":        {func(p patient) { p.leaf.class++ }, "not of class 8"},
		"real class":            {func(p patient) { p.first.size, p.used = 4, p.used+4 }, "not of class 8"},
		"order":                 {func(p patient) { slices.Reverse(p.holes[p.root.child[high]].child[:]) }, "out of order"},
	} {
		p := newPatient(t)
		c.spoil(p)
		if err := p.Validate(); !errors.Is(err, allocators.ErrCorrupt) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
