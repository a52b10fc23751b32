package treap_test

import (
	"testing"

	"github.com/allocheck/allocheck/allocators/treap"
	"github.com/allocheck/allocheck/props"
)

func TestHarness(t *testing.T) {
	for name, c := range map[string]struct {
		promises props.Promises
		opts     []treap.Option
		steps    int64
	}{
		"first-fit": {props.Promises{Granule: 16, Fit: props.FirstFit}, nil, 80_000},
		"worst-fit": {props.Promises{Granule: 1, Fit: props.WorstFit}, []treap.Option{treap.Granule(1), treap.WorstFit()}, 80_000},
		"locked":    {props.Promises{Granule: 8, Fit: props.FirstFit, Concurrent: true}, []treap.Option{treap.Granule(8), treap.Locked()}, 5000},
	} {
		p := c.promises
		p.Bounded, p.Recovers, p.RejectsBadFree, p.OwnsCap = true, true, true, true
		p.Overhead, p.Align, p.MaxCapacity = treap.Overhead, p.Granule, 1<<16
		target := props.ForHeap(p, func(capacity int) (props.Heap, error) {
			h, err := treap.Map(capacity, c.opts...)
			if err != nil {
				return props.Heap{}, err
			}
			return props.Heap{
				Alloc: h.Alloc, AllocAligned: h.AllocAligned, Realloc: h.Realloc, Free: h.Free,
				Reset: h.Reset, Validate: h.Validate, Close: h.Close, Memory: h.Memory(),
			}, nil
		})
		t.Run(name, func(t *testing.T) { props.Check(t, target, props.Seed(1), props.MaxOps(c.steps)) })
	}
}
