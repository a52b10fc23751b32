package shrink

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/script"
)

// Failures, most of them in a full heap, on which Minimise stalls if it lacks one pass.

const (
	heapHeader  = 24
	heapGranule = 8
)

// A heapBlock is a hole if it has no name.
type heapBlock struct {
	name script.Name
	room uint64
}

// overrunsHeap returns a predicate that plays a script on a first-fit heap with headers, and reports whether a
// block ends past the capacity. A Free for which wrong holds leaves a hole that is too large.
func overrunsHeap(wrong func(blocks []heapBlock, i int) bool) func(script.Script) bool {
	return func(s script.Script) bool {
		blocks := []heapBlock{{room: s.Params[script.Capacity] / heapGranule * heapGranule}}
		for _, step := range s.Steps {
			if step.Op == blockdef.Free {
				if i := slices.IndexFunc(blocks, func(b heapBlock) bool { return b.name == step.Name }); i >= 0 && step.Name != 0 {
					if wrong(blocks, i) {
						blocks[i].room += heapGranule
					}
					blocks = freeBlock(blocks, i)
				}
				continue
			}
			room := (step.Args[0] + heapHeader + heapGranule - 1) / heapGranule * heapGranule
			i := slices.IndexFunc(blocks, func(b heapBlock) bool { return b.name == 0 && b.room >= room })
			if i < 0 || step.Args[0] == 0 {
				continue
			}
			if rest := blocks[i].room - room; rest >= heapHeader+heapGranule {
				blocks[i].room = room
				blocks = slices.Insert(blocks, i+1, heapBlock{room: rest})
			}
			blocks[i].name = step.Name
			end := room
			for _, b := range blocks[:i] {
				end += b.room
			}
			if end > s.Params[script.Capacity] {
				return true
			}
		}
		return false
	}
}

func freeBlock(blocks []heapBlock, i int) []heapBlock {
	blocks[i].name = 0
	for _, j := range []int{i + 1, i} {
		if j > 0 && j < len(blocks) && blocks[j].name == 0 && blocks[j-1].name == 0 {
			blocks[j-1].room += blocks[j].room
			blocks = slices.Delete(blocks, j, j+1)
		}
	}
	return blocks
}

func lastAfterHole(blocks []heapBlock, i int) bool {
	return i > 0 && i == len(blocks)-1 && blocks[i-1].name == 0
}

func whenFull(blocks []heapBlock, i int) bool {
	return i > 0 && !slices.ContainsFunc(blocks, func(b heapBlock) bool { return b.name == 0 })
}

// churn asks for blocks of random sizes and frees some, then fills every hole, frees all, and asks for too much.
func churn(seed uint64, blocks int, capacity uint64) string {
	var (
		text       strings.Builder
		live       []script.Name
		rand, name = rng.New(seed, 0), script.Name(0)
	)
	alloc := func(size uint64) {
		name++
		live = append(live, name)
		fmt.Fprintf(&text, "%v = alloc %d;", name, size)
	}
	free := func() {
		i := int(rand.Uint64() % uint64(len(live)))
		fmt.Fprintf(&text, "free %v;", live[i])
		live = slices.Delete(live, i, i+1)
	}
	for range blocks {
		if alloc(1 + rand.Uint64()%200); rand.Uint64()%3 == 0 {
			free()
		}
	}
	for size := capacity; size > 0; size /= 2 {
		for range 3 {
			alloc(size)
		}
	}
	for len(live) > 0 {
		free()
	}
	alloc(capacity - heapHeader + 1)
	return fmt.Sprintf("capacity %d;%s", capacity, &text)
}

// minimise leaves out the steps on no name, as a machine does, and has a budget of tries.
func minimise(from Case, granule uint64, fails func(script.Script) bool) script.Script {
	const mostTries = 3000
	tries := 0
	s := Shrinker{
		Fails: func(s script.Script) (Case, bool) {
			tries, s = tries+1, s.Renumbered()
			s.Steps = slices.DeleteFunc(s.Steps, func(step script.Step) bool { return step.Op.Role() == script.Uses && step.Name == 0 })
			return Case{Script: s, Given: len(s.Steps)}, fails(s)
		},
		Stop:   func() bool { return tries >= mostTries },
		Bounds: script.Bounds{script.Capacity: {Min: 1 << 14, Max: 1 << 20, Step: granule}},
	}
	return s.Minimise(from).Script
}

func TestMinimiseNeedsEachPass(t *testing.T) {
	const (
		least     = "capacity 16384;"
		twoBlocks = least + "a = alloc 1; b = alloc 16297;"
	)
	all := stages
	defer func() { stages = all }()
	for _, c := range []struct {
		pass       Pass
		granule    uint64 // that the target promises
		from, want string
		fails      func(script.Script) bool
	}{
		{MergeMany, 1, churn(12, 30, 1<<15), twoBlocks + "free a; free b; c = alloc 16361", overrunsHeap(lastAfterHole)},
		{FillAtOnce, 1, churn(1, 300, 1<<15), twoBlocks + "free a; free b; c = alloc 16361", overrunsHeap(lastAfterHole)},
		{ShiftCapacity, 1, churn(5, 3, 1<<15), twoBlocks + "free a; free b; c = alloc 16361", overrunsHeap(lastAfterHole)},
		{ShiftSizes, 1, least + "a = alloc 9000; b = alloc 7336; free a; free b; c = alloc 16361", twoBlocks + "free a; free b; c = alloc 16361", overrunsHeap(lastAfterHole)},
		{DropWithSizes, heapGranule, least + "a = alloc 16000; b = alloc 200; c = alloc 112; free b; free c; d = alloc 337", twoBlocks + "free a; free b; c = alloc 16361", overrunsHeap(lastAfterHole)},
		{DropWithHoles, heapGranule, twoBlocks + "free b; free a; c = alloc 16361", twoBlocks + "free b; c = alloc 16329", overrunsHeap(whenFull)},
		{DropWithRounds, 1, least + "a = alloc 0; b = alloc 0; free a; free b; repeat 4 100", least + "a = alloc 0; free a; repeat 0 200", func(s script.Script) bool {
			return slices.ContainsFunc(s.Steps, func(step script.Step) bool {
				return uint64(min(count(s, blockdef.Alloc), count(s, blockdef.Free)))*step.Args[1] >= 200
			})
		}},
		{ScaleCapacity, 1, "capacity 999999; a = alloc 333333", "capacity 16384; a = alloc 5461", func(s script.Script) bool { return asked(s) == s.Params[script.Capacity]/3 }},
	} {
		want := parse(t, c.want).Script
		stages = all
		if got := minimise(parse(t, c.from), c.granule, c.fails); !got.Equal(want) {
			t.Errorf("with %s, got\n%vand want\n%v", c.pass.Name, got, want)
		}
		stages = nil
		for _, stage := range all {
			stages = append(stages, slices.DeleteFunc(slices.Clone(stage), func(p Pass) bool { return p.Name == c.pass.Name }))
		}
		if minimise(parse(t, c.from), c.granule, c.fails).Equal(want) {
			t.Errorf("the case of %s does not need that pass", c.pass.Name)
		}
	}
}
