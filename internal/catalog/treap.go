package catalog

import (
	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/treap"
	"github.com/allocheck/allocheck/internal/catalog/differential"
	"github.com/allocheck/allocheck/props"
)

func init() {
	register(Entry{
		Name: "treap", About: "a first-fit heap in a slice",
		Target: treapTarget(props.Promises{Granule: 16, MinCapacity: 32, Fit: props.FirstFit}, treapInSlice),
	})
	register(Entry{
		Name: "treap/worst-fit", About: "the heap with worst fit, in granules of 64",
		Target: treapTarget(props.Promises{Granule: 64, MinCapacity: 64, Fit: props.WorstFit}, treapInSlice),
	})
	register(Entry{
		Name: "treap/locked", About: "the heap for many goroutines, in granules of 8",
		Target: treapTarget(props.Promises{Granule: 8, Fit: props.FirstFit, Concurrent: true}, treapInSlice),
	})
	register(Entry{
		Name: "treap/mapped", About: "the heap in pages that it maps itself, in granules of 1",
		Target: treapTarget(props.Promises{Granule: 1, MinCapacity: 17, Fit: props.FirstFit},
			func(capacity, _ int, opts ...treap.Option) (*treap.Heap, error) { return treap.Map(capacity, opts...) }),
	})
}

// treapTarget adds to p what the treap always promises.
func treapTarget(p props.Promises, open func(capacity, granule int, opts ...treap.Option) (*treap.Heap, error)) props.Target {
	p.Bounded, p.Recovers, p.RejectsBadFree, p.OwnsCap = true, true, true, true
	p.Overhead, p.Align, p.Full = treap.Overhead, p.Granule, allocators.ErrNoSpace
	opts := []treap.Option{treap.Granule(int(p.Granule))}
	if p.Fit == props.WorstFit {
		opts = append(opts, treap.WorstFit())
	}
	if p.Concurrent {
		opts = append(opts, treap.Locked())
	}
	return props.ForHeap(p, func(capacity int) (props.Heap, error) {
		h, err := open(capacity, int(p.Granule), opts...)
		if err != nil {
			return props.Heap{}, err
		}
		return props.Heap{
			Alloc: h.Alloc, AllocAligned: h.AllocAligned, Realloc: h.Realloc, Free: h.Free,
			Reset: h.Reset, Validate: h.Validate, Close: h.Close, Memory: h.Memory(),
		}, nil
	})
}

// treapInSlice returns a heap of exactly capacity bytes.
func treapInSlice(capacity, granule int, opts ...treap.Option) (*treap.Heap, error) {
	return treap.New(differential.PagedSlice(capacity, -treap.Overhead&(granule-1)), opts...)
}
