package catalog

import (
	"errors"

	"github.com/allocheck/allocheck/allocators/treap"
	"github.com/allocheck/allocheck/internal/catalog/differential"
	"github.com/allocheck/allocheck/model"
	"github.com/allocheck/allocheck/props"
)

func init() {
	register(Entry{
		Name: "differential", About: "the treap with both fits, best fit and the bump arena, each in step with its model",
		Target: differentialTarget(props.Promises{Granule: 16, Fit: props.FirstFit, Overhead: treap.Overhead}),
	})
	register(Entry{
		Name: "differential/best-fit", About: "the same in granules of 8, with sizes aimed at the holes of best fit",
		Target: differentialTarget(props.Promises{Granule: 8, Fit: props.BestFit}),
	})
}

// differentialTarget makes the allocator that has the Fit of p the leader: the one that the harness sees.
func differentialTarget(p props.Promises) props.Target {
	p.Bounded, p.Recovers, p.Align = true, true, p.Granule
	p.MinCapacity, p.MaxCapacity, p.MaxBlocks = 32, 1<<16, 256 // a model's every call walks all its blocks
	return props.ForHeap(p, func(capacity int) (props.Heap, error) {
		granule := int(p.Granule)
		first, err1 := differential.Treap(capacity, granule, model.FirstFit)
		worst, err2 := differential.Treap(capacity, granule, model.WorstFit)
		best, err3 := differential.BestFit(capacity, granule)
		arena, err4 := differential.Bump(capacity)
		if err := errors.Join(err1, err2, err3, err4); err != nil {
			return props.Heap{}, err
		}
		if p.Fit == props.BestFit {
			return differential.Heap(best, first, worst, arena), nil
		}
		return differential.Heap(first, worst, best, arena), nil
	})
}
