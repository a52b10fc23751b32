package catalog

import (
	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bump"
	"github.com/allocheck/allocheck/internal/kinds/arenas"
	"github.com/allocheck/allocheck/internal/kinds/lists"
	"github.com/allocheck/allocheck/props"
)

func init() {
	register(Entry{
		Name: "bump", About: "the bump arena, over a buffer, with a limit and growing: typed blocks, marks, releases",
		Target: wrap(arenas.Bump()),
	})
	register(Entry{
		Name: "bump/slice", About: "the bump arena's Slice and Owned, against Go slices",
		Target: wrap(lists.Bump()),
	})
	register(Entry{
		Name: "bump/heap", About: "the bump arena with a limit, through ForHeap: wide alignments, and its recovery and footprint after Reset",
		Target: props.ForHeap(props.Promises{Align: 8, Zeroed: true, OwnsCap: true, Bounded: true, Recovers: true, Full: allocators.ErrNoSpace}, openBumpHeap),
	})
}

func openBumpHeap(capacity int) (props.Heap, error) {
	a, err := bump.NewArena(bump.Limit(capacity))
	if err != nil {
		return props.Heap{}, err
	}
	return props.Heap{
		Alloc: a.Alloc, AllocAligned: a.AllocAligned, Reset: a.Reset, Validate: a.Validate, Close: a.Close,
		Footprint: func() uint64 { return a.Stats().Capacity },
	}, nil
}
