package props_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/props"
)

func makeBytes(size int) ([]byte, error) { return make([]byte, size), nil }

func fixedHeap(p props.Promises, h props.Heap) props.Target {
	return props.ForHeap(p, func(int) (props.Heap, error) { return h, nil })
}

func TestSenselessDescriptionsNameTheField(t *testing.T) {
	promising := func(p props.Promises) props.Target { return fixedHeap(p, props.Heap{Alloc: makeBytes}) }
	acting := func(actions ...props.Action) props.Target {
		return fixedHeap(props.Promises{}, props.Heap{Alloc: makeBytes, Extra: actions})
	}
	ranges := func(r props.Ranges[uint64]) props.Target {
		return props.ForRanges(props.Promises{}, func(uint64) (props.Ranges[uint64], error) { return r, nil })
	}
	run := func(uint64) error { return nil }
	alloc := func(uint64) (uint64, error) { return 0, nil }
	offset := func(h uint64) uint64 { return h }
	for _, c := range []struct {
		want   string
		target props.Target
	}{
		{"zero value", props.Target{}},
		{"open function is nil", props.ForHeap(props.Promises{}, nil)},
		{"open function is nil", props.ForRanges[int](props.Promises{}, nil)},
		{"Heap.Alloc", fixedHeap(props.Promises{}, props.Heap{})},
		{"Ranges.Alloc", ranges(props.Ranges[uint64]{Offset: offset})},
		{"Ranges.Offset", ranges(props.Ranges[uint64]{Alloc: alloc})},
		{"Ranges.Base", ranges(props.Ranges[uint64]{Alloc: alloc, Offset: offset, Base: 1 << 63, Size: 1<<63 + 1})},
		{"MinCapacity 9 is above MaxCapacity", promising(props.Promises{MinCapacity: 9, MaxCapacity: 8})},
		{"Granule", promising(props.Promises{MinCapacity: 9, MaxCapacity: 15, Granule: 8})},
		{"Align", promising(props.Promises{Align: 24})},
		{"MaxAlign", promising(props.Promises{MaxAlign: 3})},
		{"MaxBlocks", promising(props.Promises{MaxBlocks: -1})},
		{"FreeOrder", promising(props.Promises{FreeOrder: 9})},
		{"Fit 9", promising(props.Promises{Fit: 9})},
		{"Fit needs Bounded", promising(props.Promises{Fit: props.BestFit})},
		{"Full needs Bounded", promising(props.Promises{Full: errFull})},
		{"Heap.Memory", promising(props.Promises{Fit: props.BestFit, Bounded: true})},
		{"Overhead", promising(props.Promises{Bounded: true, MaxCapacity: 512, Overhead: 512})},
		{"Extra[0].Name", acting(props.Action{Run: run})},
		{"Extra[0].Run", acting(props.Action{Name: "trim"})},
		{"Extra[1].Name repeats", acting(props.Action{Name: "trim", Run: run}, props.Action{Name: "Trim", Run: run})},
		{"out of luck", props.ForHeap(props.Promises{}, func(int) (props.Heap, error) { return props.Heap{}, errors.New("out of luck") })},
		{"nothing was ever granted", fixedHeap(props.Promises{Bounded: true}, props.Heap{Alloc: func(int) ([]byte, error) { return nil, nil }})},
	} {
		r, err := props.Run(t.Context(), c.target, props.Seed(1), props.MaxOps(200))
		if err == nil || !strings.Contains(err.Error(), c.want) || r.Failure != nil {
			t.Errorf("want an error with %q, got %v and %v", c.want, err, r.Failure)
		}
	}
}

func TestSenselessOptionsAreNamed(t *testing.T) {
	for want, option := range map[string]props.Option{
		"Budget": props.Budget(0), "ShrinkBudget": props.ShrinkBudget(-1), "MaxOps": props.MaxOps(-1),
		"StepTimeout": props.StepTimeout(0), "Parallel": props.Parallel(0), "Exhaustive": props.Exhaustive(0),
		`no rule "overlaps"`: props.Ignore("overlaps"),
	} {
		if _, err := props.Run(t.Context(), fixedHeap(props.Promises{}, props.Heap{Alloc: makeBytes}), option); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}
