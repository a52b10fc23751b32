package blocks_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/base/addr"
	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/script"
	searching "github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/model"
	"github.com/allocheck/allocheck/props"
)

var noTimeout = props.StepTimeout(racebuild.Patience)

func search(t *testing.T, target props.Target, steps int64, options ...props.Option) props.Report {
	t.Helper()
	r, err := props.Run(t.Context(), target, append(options, props.Seed(1), props.MaxOps(steps), noTimeout)...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func mustPass(t *testing.T, target props.Target, steps int64, options ...props.Option) props.Report {
	t.Helper()
	r := search(t, target, steps, options...)
	if r.Failure != nil {
		t.Fatal(r.Failure)
	}
	return r
}

// replay runs steps that are parted by semicolons, at a capacity of 256.
func replay(t *testing.T, target props.Target, steps string, options ...props.Option) props.Report {
	t.Helper()
	r, err := props.Replay(t.Context(), target, "allocheck 1\ncapacity 256\n"+strings.ReplaceAll(steps, ";", "\n"), append(options, noTimeout)...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func ruleOf(r props.Report) props.Rule {
	if r.Failure == nil {
		return ""
	}
	return r.Failure.Rule
}

func itself(offset uint64) uint64 { return offset }

const (
	full    = -1
	corrupt = -2
)

// answering is a region from 1000 that gives the listed offsets or errors in turn, and then only full.
func answering(p props.Promises, answers ...int) props.Target {
	return props.ForRanges(p, func(uint64) (props.Ranges[uint64], error) {
		left := answers
		next := func(_, _ uint64) (uint64, error) {
			answer := full
			if len(left) > 0 {
				answer, left = left[0], left[1:]
			}
			return uint64(answer), map[int]error{full: fmt.Errorf("wrapped: %w", allocators.ErrNoSpace), corrupt: allocators.ErrCorrupt}[answer]
		}
		return props.Ranges[uint64]{
			Alloc: func(uint64) (uint64, error) { return next(0, 0) }, AllocAligned: next, AllocAt: next, Realloc: next,
			Free: func(uint64) error { return nil }, Offset: itself, Base: 1000,
		}, nil
	})
}

func TestAllocAtAndFullAtTheirEdges(t *testing.T) {
	var (
		none    = props.Promises{}
		bounded = props.Promises{Bounded: true}
		fit     = props.Promises{Bounded: true, Fit: props.FirstFit}
		slivers = props.Promises{Bounded: true, Fit: props.FirstFit, MinHole: 8}
		says    = props.Promises{Bounded: true, Full: allocators.ErrNoSpace}
		headed  = props.Promises{Bounded: true, Full: allocators.ErrNoSpace, Overhead: 8}
		races   = props.Promises{Bounded: true, Full: allocators.ErrCorrupt, Concurrent: true}
	)
	for _, c := range []struct {
		promises props.Promises
		steps    string
		answers  []int
		want     props.Rule
	}{
		{none, "a = alloc-at 8 5", []int{1005}, ""},
		{none, "a = alloc-at 8 5", []int{1006}, props.RuleMoved},
		{none, "a = alloc-at 8 5", []int{full}, ""},
		{none, "a = alloc-at 8 5; b = alloc-at 1 13", []int{1005, 1013}, ""},
		{none, "a = alloc-at 8 5; b = alloc-at 1 12", []int{1005, 1012}, props.RuleOverlap},
		{bounded, "a = alloc-at 8 248", []int{1248}, ""},
		{bounded, "a = alloc-at 8 249", []int{1249}, props.RuleBounds},
		{bounded, "a = alloc-at 1 0xffffffffffffffff", []int{999}, props.RuleBounds},
		{props.Promises{Align: 8}, "a = alloc-at 1 4", []int{0}, ""},
		{fit, "a = alloc-at 8 100; b = alloc 1", []int{1100, 1000}, ""},
		{fit, "a = alloc-at 8 248", []int{full}, props.RuleFit},
		{fit, "a = alloc-at 8 249", []int{full}, ""},
		{fit, "a = alloc-at 8 100; b = alloc-at 8 92", []int{1100, full}, props.RuleFit},
		{fit, "a = alloc-at 8 100; b = alloc-at 8 93", []int{1100, full}, ""},
		{fit, "a = alloc-at 8 100; b = alloc-at 1 107", []int{1100, full}, ""},
		{fit, "a = alloc-at 8 100; b = alloc-at 1 108", []int{1100, full}, props.RuleFit},
		{slivers, "a = alloc-at 8 7", []int{full}, ""},
		{slivers, "a = alloc-at 8 8", []int{full}, props.RuleFit},

		{bounded, "a = alloc 1", []int{corrupt}, ""},
		{says, "a = alloc 256", []int{full}, ""},
		{says, "a = alloc 256", []int{corrupt}, props.RuleRefusal},
		{says, "a = alloc 257", []int{corrupt}, ""},
		{says, "a = alloc 0", []int{corrupt}, ""},
		{says, "a = alloc-at 1 0", []int{corrupt}, ""},
		{says, "a = alloc 1; realloc a 2", []int{1000, corrupt}, props.RuleRefusal},
		{says, "a = aligned 1 256", []int{corrupt}, props.RuleRefusal},
		{says, "a = aligned 1 512", []int{corrupt}, ""},
		{headed, "a = alloc 248", []int{corrupt}, props.RuleRefusal},
		{headed, "a = alloc 249", []int{corrupt}, ""},
		{races, "race 2 1 1", nil, props.RuleRefusal},
	} {
		if r := replay(t, answering(c.promises, c.answers...), c.steps); ruleOf(r) != c.want {
			t.Errorf("%s, answered with %v: want the rule %q, got %v", c.steps, c.answers, c.want, r)
		}
	}
}

func TestANilSliceIsNotTheErrorFull(t *testing.T) {
	target := props.ForHeap(props.Promises{Bounded: true, Full: allocators.ErrNoSpace}, func(int) (props.Heap, error) {
		return props.Heap{Alloc: func(int) ([]byte, error) { return nil, nil }}, nil
	})
	if r := replay(t, target, "a = alloc 1"); ruleOf(r) != props.RuleRefusal || !strings.Contains(r.Failure.Code, "err == nil && got == nil") {
		t.Error(r)
	}
}

// reference describes the model, and tells asked of each call of AllocAt and its answer.
func reference(p props.Promises, base uint64, asked func(a *model.Allocator, offset, size uint64, err error)) props.Target {
	p.Bounded, p.Recovers, p.Concurrent, p.Fit, p.Full = true, true, true, props.FirstFit, allocators.ErrNoSpace
	return props.ForRanges(p, func(capacity uint64) (props.Ranges[uint64], error) {
		a := &model.Allocator{Base: base, Capacity: capacity, Granule: p.Granule, Overhead: p.Overhead}
		var mu sync.Mutex
		locked := func(call func() (uint64, error)) (uint64, error) {
			mu.Lock()
			defer mu.Unlock()
			return call()
		}
		return props.Ranges[uint64]{
			Alloc: func(size uint64) (uint64, error) { return locked(func() (uint64, error) { return a.Alloc(size) }) },
			AllocAt: func(offset, size uint64) (uint64, error) {
				return locked(func() (uint64, error) {
					got, err := a.AllocAt(offset, size)
					asked(a, offset, size, err)
					return got, err
				})
			},
			Free: func(offset uint64) error {
				_, err := locked(func() (uint64, error) { return 0, a.Free(offset) })
				return err
			},
			Offset: itself, Base: base, Footprint: func() uint64 { return a.Stats().Used },
		}, nil
	})
}

func TestAllocAtReachesEveryEdgeOfTheModel(t *testing.T) {
	for name, c := range map[string]struct {
		promises props.Promises
		base     uint64
	}{
		"ports":      {props.Promises{MinCapacity: 1, MaxCapacity: 12, MaxSize: 1}, 30000},
		"bytes":      {props.Promises{MaxCapacity: 4096, MaxBlocks: 64}, 0},
		"pages":      {props.Promises{MaxCapacity: 1 << 16, MaxBlocks: 64, Granule: 256, Align: 256}, 1 << 40},
		"odd":        {props.Promises{MaxCapacity: 4096, MaxBlocks: 64, Granule: 12, Align: 4}, 120},
		"headed":     {props.Promises{MaxCapacity: 4096, MaxBlocks: 64, Granule: 8, Overhead: 8}, 64},
		"at the top": {props.Promises{MinCapacity: 64, MaxCapacity: 64}, math.MaxUint64 - 63},
	} {
		t.Run(name, func(t *testing.T) {
			seen, unit := map[string]bool{}, max(c.promises.Granule, 1)
			r := mustPass(t, reference(c.promises, c.base, func(a *model.Allocator, offset, size uint64, err error) {
				if offset%unit != 0 || size == 0 {
					t.Errorf("it asked for %d at %d", size, offset)
				}
				start := offset - a.Base - a.Overhead
				for what, is := range map[string]bool{
					"the first": start == 0 && err == nil, "the last": start+size+a.Overhead == a.Capacity && err == nil,
					"just below": start == -unit, "just above": start == a.Capacity, "a taken one": size <= unit && start < a.Capacity/2 && err != nil,
				} {
					seen[what] = seen[what] || is
				}
			}), 4000)
			for what, was := range seen {
				if !was {
					t.Error("it never asked for ", what)
				}
			}
			if r.Reached["named ranges granted"] < 20 || r.Reached["errors judged"] == 0 {
				t.Error(r)
			}
		})
	}
}

func TestExhaustiveNamesRangesInsideAndOutside(t *testing.T) {
	offsets := map[uint64]bool{}
	mustPass(t, reference(props.Promises{MinCapacity: 4, MaxSize: 1}, 100, func(_ *model.Allocator, offset, _ uint64, _ error) { offsets[offset] = true }),
		100_000, props.Exhaustive(2))
	if fmt.Sprint(offsets) != "map[99:true 100:true 101:true 103:true 104:true]" {
		t.Error(offsets)
	}
}

func TestAPassNamesTheRequestsThatItNeverSawAnswered(t *testing.T) {
	target := props.ForRanges(props.Promises{Bounded: true, Full: allocators.ErrNoSpace, MaxSize: 1, MaxBlocks: 1}, func(uint64) (props.Ranges[uint64], error) {
		return props.Ranges[uint64]{
			Alloc: func(uint64) (uint64, error) { return 0, nil }, Offset: itself, Footprint: func() uint64 { return 1 },
			AllocAt: func(_, _ uint64) (uint64, error) { return 0, errors.ErrUnsupported },
		}, nil
	})
	never := strings.Join(mustPass(t, target, 500).Unexercised, "\n")
	for _, want := range []string{"AllocAt: no range was granted", "Full: ", "Footprint: no cycle"} {
		if !strings.Contains(never, want) {
			t.Errorf("want %q in\n%s", want, never)
		}
	}
}

// aligning is a heap in Go's memory whose Realloc aligns to 1, and whose ReallocAligned aligns as align says.
func aligning(p props.Promises, align func(asked int) int) props.Target {
	place := func(old []byte, size, align int) ([]byte, error) {
		b := make([]byte, size+2*align)
		b = b[(align-int(addr.Of(b)))&(2*align-1):][:size] // aligned to that, and to no more
		copy(b, old)
		return b, nil
	}
	return props.ForHeap(p, func(int) (props.Heap, error) {
		return props.Heap{
			Alloc:          func(size int) ([]byte, error) { return place(nil, size, 1) },
			Realloc:        func(b []byte, size int) ([]byte, error) { return place(b, size, 1) },
			ReallocAligned: func(b []byte, size, asked int) ([]byte, error) { return place(b, size, align(asked)) },
			Free:           func([]byte) error { return nil },
		}, nil
	})
}

func TestReallocAlignedGivesTheBlockItsNewAlignment(t *testing.T) {
	exact, half := func(asked int) int { return asked }, func(asked int) int { return max(asked/2, 1) }
	mustPass(t, aligning(props.Promises{MaxSize: 1024, Concurrent: true}, exact), 10_000)
	for _, c := range []struct {
		promises props.Promises
		align    func(int) int
		steps    string
		want     string
	}{
		{props.Promises{}, half, "a = alloc 1; realloc-aligned a 1 2", "alignment"},
		{props.Promises{}, half, "a = alloc 1; realloc-aligned a 0 2; realloc-aligned a 1 3", ""},
		{props.Promises{}, exact, "a = alloc 1; realloc-aligned a 1 64; realloc a 2", ""},
		{props.Promises{ReallocKeepsAlign: true}, exact, "a = alloc 1; realloc-aligned a 1 64; realloc a 2", "alignment ReallocKeepsAlign"},
		{props.Promises{ReallocKeepsAlign: true}, exact, "a = alloc 1; realloc-aligned a 1 64; realloc-aligned a 2 8", ""},
		{props.Promises{Concurrent: true}, half, "race 2 8 1", "alignment"},
	} {
		r := replay(t, aligning(c.promises, c.align), c.steps)
		got := string(ruleOf(r))
		if strings.Contains(r.String(), "The promise ReallocKeepsAlign") && !c.promises.Concurrent {
			got += " ReallocKeepsAlign"
		}
		if got != c.want {
			t.Errorf("%s: want %q, got %v", c.steps, c.want, r)
		}
	}
}

func TestARecordingHasReallocAlignedAndFootprint(t *testing.T) {
	var text strings.Builder
	h := props.Record(props.Heap{
		ReallocAligned: func(_ []byte, size, _ int) ([]byte, error) { return make([]byte, size), nil },
		Footprint:      func() uint64 { return 7 },
	}, &text)
	b, _ := h.ReallocAligned(nil, 8, 2)
	if _, err := h.ReallocAligned(b, 16, 4); err != nil || h.Footprint() != 7 || text.String() != "allocheck 1\na = aligned 8 2\nrealloc-aligned a 16 4\n" {
		t.Fatal(err, text.String())
	}
	r := mustPass(t, aligning(props.Promises{}, func(asked int) int { return asked }), 10, props.Trace(strings.NewReader(text.String())))
	if r.Steps["realloc"] != 1 {
		t.Error("as a trace: ", r)
	}
}

func TestAnActionsMaxTakesThePlaceOfMaxSize(t *testing.T) {
	for _, most := range []uint64{1, 5, 1 << 40, math.MaxUint64} {
		var args []uint64
		target := props.ForHeap(props.Promises{MaxSize: 3, NoZeroSize: true}, func(int) (props.Heap, error) {
			return props.Heap{
				Alloc: func(size int) ([]byte, error) { return make([]byte, size), nil },
				Extra: []props.Action{{Name: "note", Max: most, Run: func(arg uint64) error { args = append(args, arg); return nil }}},
			}, nil
		})
		for _, options := range [][]props.Option{nil, {props.Exhaustive(2)}} {
			args = nil
			if mustPass(t, target, 5000, options...); slices.Min(args) != 0 || slices.Max(args) != most {
				t.Errorf("with Max %d the arguments lie from %d to %d", most, slices.Min(args), slices.Max(args))
			}
		}
		if args = nil; most < math.MaxUint64 {
			if replay(t, target, fmt.Sprint("action note ", most+1, "; action note ", most)); !slices.Equal(args, []uint64{most}) {
				t.Errorf("with Max %d a script made the calls %v", most, args)
			}
		}
	}
}

func TestANamedRangeShrinksWithoutTheBlocksBeforeIt(t *testing.T) {
	// Alloc leaves gaps, and AllocAt refuses nothing.
	target := blocks.ForRanges(props.Promises{NoZeroSize: true}, func(uint64) (props.Ranges[uint64], error) {
		var top uint64
		return props.Ranges[uint64]{
			Alloc:   func(size uint64) (uint64, error) { top += size + 7; return top - size, nil },
			AllocAt: func(offset, _ uint64) (uint64, error) { return offset, nil },
			Offset:  itself,
		}, nil
	})
	var s script.Script
	for name := range script.Name(300) {
		s.Steps = append(s.Steps, script.Step{Op: blockdef.Alloc, Name: name + 1, Args: [script.MaxArgs]uint64{1}})
	}
	s.Steps = append(s.Steps, script.Step{Op: blockdef.AllocAt, Name: 301, Args: [script.MaxArgs]uint64{3, 2398}})
	r, err := searching.Replay(t.Context(), target, searching.Config{ShrinkBudget: racebuild.Patience}, s, true)
	if err != nil || r.Failure == nil || len(r.Failure.Script.Steps) != 2 {
		t.Error(r.Failure, err)
	}
}
