package props_test

import (
	"fmt"
	"testing"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/props"
)

// What the generator must reach on every seed, in fewer steps than a fast target makes by default.
func TestGeneratorReachesTheDeepStates(t *testing.T) {
	if racebuild.Enabled {
		t.Skip("millions of steps on one goroutine, which the race detector only slows")
	}
	for seed := range uint64(3) {
		sizes, mostFrees, longestStreak := map[uint64]bool{}, 0, 0
		target := props.ForRanges(props.Promises{}, func(uint64) (props.Ranges[uint64], error) {
			var top, last uint64
			frees, streak := 0, 0
			return props.Ranges[uint64]{
				Alloc: func(size uint64) (uint64, error) {
					if streak++; size != last {
						streak = 1
					}
					if size > 256 {
						longestStreak = max(longestStreak, streak)
					}
					sizes[size], last, top = true, size, top+size
					return top - size, nil
				},
				Free: func(uint64) error {
					frees, streak = frees+1, 0
					mostFrees = max(mostFrees, frees)
					return nil
				},
				Offset: func(h uint64) uint64 { return h },
			}, nil
		})
		r, err := props.Run(t.Context(), target, props.Seed(seed), props.MaxOps(1_200_000))
		if err != nil || r.Failure != nil {
			t.Fatal(err, r)
		}
		wanted := []uint64{10_000, 100_000, 65_535, 65_537, 18_433, 1<<17 - 16, 1 << 20}
		for size := range uint64(4097) {
			wanted = append(wanted, size)
		}
		for _, size := range wanted {
			if !sizes[size] {
				t.Errorf("seed %d never asked for %d bytes", seed, size)
			}
		}
		if live := r.Reached["most live blocks"]; live <= 1<<16 || mostFrees <= 1<<16 || longestStreak < 128 {
			t.Errorf("seed %d reached %d live blocks, %d frees in a run, and %d of one size in a row", seed, live, mostFrees, longestStreak)
		}
	}
}

// Bugs that need some state, with the very script that each must shrink to.
func TestShrinkingEndsAtTheLeastScript(t *testing.T) {
	for _, c := range []struct {
		refuses func(size, live, sum uint64) bool
		want    string
	}{
		{func(size, _, _ uint64) bool { return size == 777 }, "a = alloc 777\n"},
		{func(size, _, _ uint64) bool { return size > 3000 }, "a = alloc 3001\n"},
		{func(_, _, sum uint64) bool { return sum >= 5000 }, "a = alloc 5000\nb = alloc 1\n"},
		{func(size, live, _ uint64) bool { return live == 2 && size%64 == 63 }, "a = alloc 1\nb = alloc 1\nc = alloc 63\n"},
	} {
		target := props.ForRanges(props.Promises{NoZeroSize: true}, func(uint64) (props.Ranges[extent], error) {
			var top, live, sum uint64
			return props.Ranges[extent]{
				Alloc: func(size uint64) (extent, error) {
					if c.refuses(size, live, sum) {
						return extent{}, errFull
					}
					top, live, sum = top+size, live+1, sum+size
					return extent{top - size, top}, nil
				},
				Free:   func(e extent) error { live, sum = live-1, sum-(e.hi-e.lo); return nil },
				Offset: func(e extent) uint64 { return e.lo },
			}, nil
		})
		for seed := range uint64(2) {
			r, err := props.Run(t.Context(), target, props.Seed(seed), props.MaxOps(1_000_000), props.ShrinkBudget(1<<40))
			if want := fmt.Sprint("allocheck 1\ncapacity 256\n", c.want); err != nil || r.Failure == nil || r.Failure.Script != want {
				t.Errorf("seed %d: want\n%sgot %v %v", seed, want, r, err)
			}
		}
	}
}
