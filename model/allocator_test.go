package model_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/model"
	"github.com/allocheck/allocheck/props"
)

func ExampleAllocator() {
	a := model.Allocator{Policy: model.BestFit, Capacity: 100}
	first, _ := a.Alloc(70)
	_, _ = a.Alloc(10)
	_ = a.Free(first)
	fmt.Println(a.Holes())
	fmt.Println(a.Alloc(15))
	fmt.Println(a.Alloc(71))
	// Output:
	// [{0 70} {80 20}]
	// 80 <nil>
	// 0 no space
}

// withHoles returns an allocator with the holes [0,20) [30,40) [50,80) [90,100) [110,140), and
// blocks of 10 between them.
func withHoles(t *testing.T, policy model.Policy) *model.Allocator {
	t.Helper()
	a := &model.Allocator{Policy: policy, Capacity: 140}
	for _, size := range []uint64{20, 10, 10, 10, 30, 10, 10, 10} {
		if _, err := a.Alloc(size); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(a.Free(0), a.Free(30), a.Free(50), a.Free(90)); err != nil {
		t.Fatal(err)
	}
	return a
}

func TestAllocatorChoosesByPolicy(t *testing.T) {
	for _, c := range []struct {
		policy            model.Policy
		size, align, want uint64
	}{
		{model.FirstFit, 10, 1, 0}, {model.FirstFit, 21, 1, 50}, {model.FirstFit, 21, 16, 112},
		{model.BestFit, 10, 1, 30}, {model.BestFit, 11, 1, 0}, {model.BestFit, 8, 32, 32}, {model.BestFit, 9, 32, 0},
		{model.WorstFit, 1, 1, 50}, {model.WorstFit, 17, 16, 112},
	} {
		if got, err := withHoles(t, c.policy).AllocAligned(c.size, c.align); got != c.want || err != nil {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
}

func TestAllocatorGrantsANamedRangeOnlyInsideOneHole(t *testing.T) {
	for _, c := range []struct {
		offset, size uint64
		free         bool
	}{
		{0, 20, true}, {0, 21, false}, {29, 1, false}, {30, 10, true}, {35, 5, true}, {35, 6, false},
		{139, 1, true}, {139, 2, false}, {140, 1, false}, {math.MaxUint64, 2, false},
	} {
		if got, err := withHoles(t, model.FirstFit).AllocAt(c.offset, c.size); (err == nil) != c.free || c.free && got != c.offset {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
}

func TestAllocatorReallocStaysThenSlidesThenMoves(t *testing.T) {
	for _, c := range []struct{ size, want uint64 }{{1, 20}, {20, 20}, {21, 0}, {40, 0}} {
		if got, err := withHoles(t, model.FirstFit).Realloc(20, c.size); got != c.want || err != nil {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
	a := withHoles(t, model.FirstFit)
	if err := a.Free(100); err != nil {
		t.Fatal(err)
	}
	if got, err := a.Realloc(20, 41); got != 90 || err != nil {
		t.Errorf("got %d, %v, want a move to 90", got, err)
	}
	want := allocators.Stats{Capacity: 140, Used: 61, Free: 79, LargestHole: 40, Peak: 110, Blocks: 3, Holes: 3, Allocs: 8, Frees: 5, Reallocs: 1}
	if got := a.Stats(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAllocatorErrorsChangeNothing(t *testing.T) {
	a := withHoles(t, model.FirstFit)
	a.Overhead = 1 // so that a size can overflow; the first block's offset is now 21
	holes := a.Holes()
	only := func(_ uint64, err error) error { return err }
	for i, c := range []struct{ got, want error }{
		{only(a.Alloc(0)), allocators.ErrSize},
		{only(a.Alloc(math.MaxUint64)), allocators.ErrSize},
		{only(a.Alloc(30)), allocators.ErrNoSpace},
		{only(a.AllocAligned(1, 3)), allocators.ErrAlign},
		{only(a.AllocAligned(1, 1<<63)), allocators.ErrNoSpace},
		{only(a.Realloc(21, 0)), allocators.ErrSize},
		{only(a.Realloc(21, 40)), allocators.ErrNoSpace},
		{only(a.Realloc(22, 1)), allocators.ErrBadBlock},
		{a.Free(1), allocators.ErrBadBlock},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("call %d: got %v, want %v", i, c.got, c.want)
		}
	}
	if !slices.Equal(a.Holes(), holes) || a.Stats().Refusals != 3 {
		t.Errorf("holes %v, statistics %+v", a.Holes(), a.Stats())
	}
}

// The model and the harness judge each other here: they share no code.
func TestAllocatorKeepsItsPromises(t *testing.T) {
	for policy, fit := range map[model.Policy]props.Fit{model.FirstFit: props.FirstFit, model.BestFit: props.BestFit, model.WorstFit: props.WorstFit} {
		promises := props.Promises{
			Bounded: true, Recovers: true, RejectsBadFree: true, NoZeroSize: true,
			Fit: fit, Granule: 8, Overhead: 24, Align: 8, MaxBlocks: 100,
		}
		props.Check(t, props.ForRanges(promises, func(capacity uint64) (props.Ranges[uint64], error) {
			a := &model.Allocator{Policy: policy, Base: 1000, Capacity: capacity, Granule: 8, Overhead: 24}
			return props.Ranges[uint64]{
				Alloc: a.Alloc, AllocAligned: a.AllocAligned, Realloc: a.Realloc, Free: a.Free, Reset: a.Reset,
				Offset: func(offset uint64) uint64 { return offset }, Base: a.Base,
			}, nil
		}), props.Seed(1), props.MaxOps(20_000))
	}
}
