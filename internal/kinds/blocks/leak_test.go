package blocks_test

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/model"
	"github.com/allocheck/allocheck/props"
)

// A curve gives the footprint of a target after so many frees.
type curve func(frees uint64) uint64

func following(footprint curve) props.Target {
	return props.ForRanges(props.Promises{}, func(uint64) (props.Ranges[uint64], error) {
		var next, frees uint64
		return props.Ranges[uint64]{
			Alloc:     func(size uint64) (uint64, error) { next += size; return next - size, nil },
			Free:      func(uint64) error { frees++; return nil },
			Footprint: func() uint64 { return footprint(frees) }, Offset: itself,
		}, nil
	})
}

const longRepeat = "a = alloc 1; free a; repeat 2 10000"

func TestAFootprintThatLevelsOffOrOnlyWandersIsNoLeak(t *testing.T) {
	random, strides := rand.New(rand.NewPCG(1, 2)), rand.New(rand.NewPCG(3, 4))
	walk, reads := uint64(1<<40), uint64(0)
	for name, footprint := range map[string]curve{
		"level":          func(uint64) uint64 { return 4096 },
		"cache of 500":   func(n uint64) uint64 { return 64 * min(n, 500) },
		"cache of 8000":  func(n uint64) uint64 { return 64 * min(n, 8000) },
		"doubles to 4 K": func(n uint64) uint64 { return 1 << bits.Len64(min(n, 4096)) },
		"asymptote":      func(n uint64) uint64 { return uint64(1e6 * (1 - math.Exp(-float64(n)/5000))) },
		"logarithm":      func(n uint64) uint64 { return 64 * uint64(bits.Len64(n)) },
		"one late jump":  func(n uint64) uint64 { return min(n/9000, 1) << 30 },
		"sawtooth":       func(n uint64) uint64 { return 16 * (n % 7000) },
		"falling":        func(n uint64) uint64 { return math.MaxUint64 - n },
		"noise":          func(uint64) uint64 { return 1<<20 + random.Uint64N(1<<20) },
		"random walk":    func(uint64) uint64 { walk += strides.Uint64N(2001) - 1000; return walk },
		"others' growth": func(uint64) uint64 { reads++; return 4096 * reads },
	} {
		t.Run(name, func(t *testing.T) {
			if r := replay(t, following(footprint), longRepeat); r.Failure != nil {
				t.Fatal(r)
			}
			mustPass(t, following(footprint), 100)
		})
	}
}

func TestSlowAndNoisyLeaksAreFound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, footprint := range map[string]curve{
		"a byte":         func(n uint64) uint64 { return n },
		"one in 1000":    func(n uint64) uint64 { return n / 1000 },
		"in pages":       func(n uint64) uint64 { return 8 * n &^ 4095 },
		"in chunks":      func(n uint64) uint64 { return 16 * n &^ 65535 },
		"behind a cache": func(n uint64) uint64 { return 4096*min(n, 500) + 8*n },
		"under noise":    func(n uint64) uint64 { return 64*n + random.Uint64N(4096) },
	} {
		t.Run(name, func(t *testing.T) {
			r := search(t, following(footprint), 1_000_000, props.ShrinkBudget(0))
			if ruleOf(r) != props.RuleLeak {
				t.Fatal(r)
			}
		})
	}
}

func TestALeakIntoAListThatDoublesIsSeen(t *testing.T) {
	if r := replay(t, following(func(n uint64) uint64 { return 1 << bits.Len64(n) }), longRepeat, props.ShrinkBudget(0)); ruleOf(r) != props.RuleLeak {
		t.Error(r)
	}
}

func TestALeakShrinksToOneCycleAndItsCount(t *testing.T) {
	target := following(func(n uint64) uint64 { return n })
	for _, options := range [][]props.Option{nil, {props.Exhaustive(1)}} {
		f := search(t, target, 1000, append(options, props.ShrinkBudget(racebuild.Patience))...).Failure
		if f == nil || !strings.HasSuffix(f.Script, "capacity 256\na = alloc 0\nfree a\nrepeat 2 10000\n") {
			t.Fatal(f)
		}
	}
	if r := replay(t, target, longRepeat, props.Ignore(props.RuleLeak)); r.Failure != nil || r.Ignored[props.RuleLeak] != 1 {
		t.Error("ignored: ", r)
	}
}

func TestGarbageIsNoLeak(t *testing.T) {
	var kept [][]byte
	inGoHeap := func(leaks bool) props.Target {
		return props.ForHeap(props.Promises{}, func(int) (props.Heap, error) {
			return props.Heap{
				Alloc: func(size int) ([]byte, error) { return make([]byte, size), nil },
				Free: func(b []byte) error {
					if leaks {
						kept = append(kept, b)
					}
					return nil
				},
				Footprint: func() uint64 {
					var stats runtime.MemStats
					runtime.ReadMemStats(&stats)
					return stats.HeapAlloc
				},
			}, nil
		})
	}
	const steps = "a = alloc 256; free a; repeat 2 10000"
	if r := replay(t, inGoHeap(false), steps); r.Failure != nil {
		t.Error(r)
	}
	if r := replay(t, inGoHeap(true), steps, props.ShrinkBudget(0)); ruleOf(r) != props.RuleLeak {
		t.Error(r)
	}
}

// An arena's footprint falls only when it is reset, or when its last block is freed, or never.
func TestArenasThatGiveBackOnlyAllAtOnceDoNotLeak(t *testing.T) {
	for _, how := range []string{"Reset", "an action", "the last Free", "never"} {
		target := props.ForRanges(props.Promises{}, func(uint64) (props.Ranges[uint64], error) {
			var top, live uint64
			r := props.Ranges[uint64]{
				Alloc:  func(size uint64) (uint64, error) { top, live = top+size, live+1; return top - size, nil },
				Offset: itself, Footprint: func() uint64 { return top },
			}
			switch how {
			case "Reset":
				r.Reset = func() { top = 0 }
			case "an action":
				r.Extra = []props.Action{{Name: "rewind", Resets: true, Run: func(uint64) error { top = 0; return nil }}}
			case "the last Free":
				r.Free = func(uint64) error {
					if live--; live == 0 {
						top = 0
					}
					return nil
				}
			}
			return r, nil
		})
		if r := mustPass(t, target, 20_000); (r.Reached["cycles that levelled off"] == 0) != (how == "never") {
			t.Errorf("%s: %v", how, r)
		}
	}
}

func TestARepeatThatIsAnsweredDifferentlyLeavesNothingLive(t *testing.T) {
	for _, order := range []props.Order{props.AnyOrder, props.OldestFirst, props.NewestFirst} {
		target := props.ForRanges(props.Promises{Bounded: true, MaxCapacity: 1024, MaxBlocks: 16, FreeOrder: order}, func(capacity uint64) (props.Ranges[uint64], error) {
			a, calls := &model.Allocator{Capacity: capacity}, 0
			return props.Ranges[uint64]{
				Alloc: func(size uint64) (uint64, error) {
					if calls++; calls%7 == 0 {
						return 0, allocators.ErrNoSpace
					}
					return a.Alloc(size)
				},
				Close: func() error {
					if a.Stats().Blocks > 0 {
						return allocators.ErrBadBlock
					}
					return nil
				},
				Free: a.Free, Offset: itself, Footprint: func() uint64 { return a.Stats().Used },
			}, nil
		})
		if r := mustPass(t, target, 5000); r.Steps["repeat"] == 0 {
			t.Error(r)
		}
	}
}

// losing describes a heap of one block at a time, whose Free adds to the footprint what loses says.
func losing(loses func(size, frees int) uint64, most *uint64) props.Target {
	memory := make([]byte, 1<<20)
	return props.ForHeap(props.Promises{MaxBlocks: 1}, func(int) (props.Heap, error) {
		lost, frees := uint64(0), 0
		return props.Heap{
			Alloc: func(size int) ([]byte, error) { return memory[:size], nil },
			Free: func(b []byte) error {
				frees, lost = frees+1, lost+loses(len(b), frees)
				*most = max(*most, lost)
				return nil
			},
			Footprint: func() uint64 { return lost },
		}, nil
	})
}

func TestARepeatStopsBeforeALargeLeakTakesAllMemory(t *testing.T) {
	for _, c := range []struct {
		name, size string
		loses      func(size, frees int) uint64
		want       props.Rule
	}{
		{"the block", "1048576", func(size, _ int) uint64 { return uint64(size) }, props.RuleLeak},
		{"a segment for a small block", "16", func(int, int) uint64 { return 4 << 20 }, props.RuleLeak},
		{"a huge one", "16", func(int, int) uint64 { return 64 << 20 }, props.RuleLeak},
		{"what may be a cache of large blocks", "1048576", func(size, _ int) uint64 { return 4 * uint64(size) }, ""},
		{"one reservation", "16", func(_, frees int) uint64 { return map[int]uint64{100: 2 << 30}[frees] }, ""},
	} {
		var most uint64
		r := replay(t, losing(c.loses, &most), "a = alloc "+c.size+"; free a; repeat 2 10000", props.ShrinkBudget(0))
		if ruleOf(r) != c.want || most > 5<<29 {
			t.Errorf("%s: %d bytes lost: %v", c.name, most, r)
		}
	}
}

// The cache misleads the tries that are made in haste, since it rises for every size.
func TestALeakOfOneSizeIsFoundAndShrunk(t *testing.T) {
	const cached = 500
	target := props.ForRanges(props.Promises{}, func(uint64) (props.Ranges[[2]uint64], error) {
		var next, frees, lost uint64
		return props.Ranges[[2]uint64]{
			Alloc: func(size uint64) ([2]uint64, error) { next += size; return [2]uint64{next - size, size}, nil },
			Free: func(b [2]uint64) error {
				if frees++; b[1] > 2688 && b[1] <= 3072 {
					lost += 3072
				}
				return nil
			},
			Offset: func(b [2]uint64) uint64 { return b[0] }, Footprint: func() uint64 { return lost + 64*min(frees, cached) },
		}, nil
	})
	r := search(t, target, 50_000, props.ShrinkBudget(racebuild.Patience))
	if f := r.Failure; f == nil || !strings.HasSuffix(f.Script, "capacity 256\na = alloc 2689\nfree a\nrepeat 2 10000\n") {
		t.Error(r)
	}
}

func TestALeakThatEndsARepeatWithARefusalBreaksRecovers(t *testing.T) {
	target := props.ForRanges(props.Promises{Bounded: true, Recovers: true, MaxBlocks: 1}, func(capacity uint64) (props.Ranges[uint64], error) {
		var lost uint64
		return props.Ranges[uint64]{
			Alloc: func(size uint64) (uint64, error) {
				if size > capacity-lost {
					return 0, allocators.ErrNoSpace
				}
				return lost, nil
			},
			Free: func(uint64) error { lost++; return nil }, Offset: itself, Footprint: func() uint64 { return lost },
		}, nil
	})
	if r := replay(t, target, "a = alloc 1; free a; repeat 2 10000", props.ShrinkBudget(0)); ruleOf(r) != props.RuleRecovers {
		t.Error(r)
	}
}
