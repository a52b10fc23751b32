package props_test

import (
	"strings"
	"testing"

	"github.com/allocheck/allocheck/props"
)

// answering is a target that gives the listed offsets in turn. A negative one is a refusal.
func answering(p props.Promises, offsets ...int) props.Target {
	return props.ForRanges(p, func(uint64) (props.Ranges[int], error) {
		left := offsets
		next := func(uint64) (int, error) {
			at := left[0]
			if left = left[1:]; at < 0 {
				return 0, errFull
			}
			return at, nil
		}
		return props.Ranges[int]{
			Alloc:        next,
			AllocAligned: func(size, _ uint64) (int, error) { return next(size) },
			Realloc:      func(_ int, size uint64) (int, error) { return next(size) },
			Free:         func(int) error { return nil },
			Offset:       func(at int) uint64 { return uint64(at) },
		}, nil
	})
}

// Each rule on both sides of its edge, in a region of 256.
func TestRulesAtTheirEdges(t *testing.T) {
	var (
		none    = props.Promises{}
		bounded = props.Promises{Bounded: true}
		keeps   = props.Promises{ReallocKeepsAlign: true}
		mends   = props.Promises{Bounded: true, Recovers: true}
		fit     = func(f props.Fit) props.Promises { return props.Promises{Bounded: true, Fit: f} }
		headed  = props.Promises{Bounded: true, Fit: props.AnyFit, Granule: 16, Overhead: 8}
		slivers = props.Promises{Bounded: true, Fit: props.AnyFit, MinHole: 8}
	)
	const holes = "a = alloc 20; b = alloc 1; c = alloc 10; d = alloc 1; free a; free c; e = alloc 5" // at 0, 21 and 32
	for _, c := range []struct {
		promises props.Promises
		steps    string
		offsets  []int
		want     props.Rule
	}{
		{none, "a = alloc 8; b = alloc 8", []int{0, 8}, ""},
		{none, "a = alloc 8; b = alloc 8", []int{0, 7}, props.RuleOverlap},
		{none, "a = alloc 8; b = alloc 8", []int{7, 0}, props.RuleOverlap},
		{none, "a = alloc 1; b = alloc 9", []int{4, 0}, props.RuleOverlap},
		{none, "a = alloc 8; b = alloc 0; realloc b 0; free b", []int{0, 3, 3}, ""},
		{none, "a = alloc 8; realloc a 9", []int{4, 0}, ""},
		{none, "a = alloc 0", []int{-1}, ""},
		{none, "a = alloc 1", []int{-1}, props.RuleRefusal},
		{none, "a = alloc 300", []int{0}, ""},
		{bounded, "a = alloc 1", []int{-1}, ""},
		{bounded, "a = alloc 6", []int{250}, ""},
		{bounded, "a = alloc 7", []int{250}, props.RuleBounds},
		{bounded, "a = alloc 0xffffffffffffffff", []int{2}, props.RuleBounds},
		{none, "a = aligned 1 16", []int{8}, props.RuleAlignment},
		{props.Promises{Align: 8}, "a = alloc 0; b = alloc 1", []int{3, 8}, ""},
		{props.Promises{Align: 8}, "a = aligned 1 2", []int{4}, props.RuleAlignment},
		{none, "a = aligned 1 16; realloc a 2", []int{16, 8}, ""},
		{keeps, "a = aligned 1 16; realloc a 2", []int{16, 8}, props.RuleAlignment},
		{keeps, "a = aligned 0 16; realloc a 2", []int{16, 8}, ""},
		{keeps, "a = aligned 1 16; realloc a 0; realloc a 2", []int{16, 0, 8}, ""},
		{mends, "a = alloc 9; free a; b = alloc 9", []int{0, -1}, props.RuleRecovers},
		{mends, "a = alloc 9; free a; b = alloc 8; c = alloc 9", []int{0, 0, -1, 0}, ""},
		{props.Promises{RejectsBadFree: true}, "a = alloc 1; free a; refree a", []int{0}, props.RuleBadFree},
		{props.Promises{RejectsBadFree: true}, "a = alloc 1; free a; b = alloc 1; refree a", []int{0, 0}, ""},
		{props.Promises{RejectsBadFree: true}, "a = alloc 0; free a; refree a", []int{0}, ""},
		{fit(props.AnyFit), "a = alloc 256", []int{-1}, props.RuleFit},
		{fit(props.AnyFit), "a = alloc 257", []int{-1}, ""},
		{fit(props.AnyFit), "a = aligned 240 16", []int{-1}, props.RuleFit},
		{fit(props.AnyFit), "a = aligned 241 16", []int{-1}, ""},
		{fit(props.AnyFit), "a = alloc 100; realloc a 156", []int{0, -1}, props.RuleFit},
		{fit(props.AnyFit), "a = alloc 100; realloc a 157", []int{0, -1}, ""},
		{headed, "a = alloc 248", []int{-1}, props.RuleFit},
		{headed, "a = alloc 249", []int{-1}, ""},
		{headed, "a = alloc 9; b = alloc 1", []int{8, 24}, props.RuleFit},
		{slivers, "a = alloc 249; b = alloc 7", []int{0, -1}, ""},
		{slivers, "a = alloc 248; b = alloc 8", []int{0, -1}, props.RuleFit},
		{fit(props.FirstFit), holes, []int{0, 20, 21, 31, 15}, ""},
		{fit(props.FirstFit), holes, []int{0, 20, 21, 31, 14}, props.RuleFit},
		{fit(props.FirstFit), holes, []int{0, 20, 21, 31, 21}, props.RuleFit},
		{fit(props.BestFit), holes, []int{0, 20, 21, 31, 21}, ""},
		{fit(props.BestFit), holes, []int{0, 20, 21, 31, 0}, props.RuleFit},
		{fit(props.WorstFit), holes, []int{0, 20, 21, 31, 251}, ""},
		{fit(props.WorstFit), holes, []int{0, 20, 21, 31, 0}, props.RuleFit},
	} {
		script := "allocheck 1\ncapacity 256\n" + strings.ReplaceAll(c.steps, ";", "\n")
		r, err := props.Replay(t.Context(), answering(c.promises, c.offsets...), script)
		got := props.Rule("")
		if r.Failure != nil {
			got = r.Failure.Rule
		}
		if err != nil || got != c.want {
			t.Errorf("%s, answered with %v: want the rule %q, got %v %v", c.steps, c.offsets, c.want, r.Failure, err)
		}
	}
}

// A replay reads every byte, so a stray write shows wherever it lands.
func TestOneStrayByteIsSeen(t *testing.T) {
	for _, at := range []int{0, 5000, 99_999} {
		target := props.ForHeap(props.Promises{}, func(int) (props.Heap, error) {
			var last []byte
			return props.Heap{Alloc: func(size int) ([]byte, error) {
				if last != nil {
					last[at] = 0
				}
				last = make([]byte, size)
				return last, nil
			}}, nil
		})
		r, err := props.Replay(t.Context(), target, "allocheck 1\na = alloc 100_000\nb = alloc 1")
		if err != nil || r.Failure == nil || r.Failure.Rule != props.RuleContent {
			t.Errorf("byte %d: %v %v", at, r, err)
		}
	}
}
