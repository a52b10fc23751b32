package props_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allocheck/allocheck/props"
)

// Allocators that are right in unusual ways. None may raise an alarm.

var errFull = errors.New("full")

func mustPass(t *testing.T, target props.Target, steps int64) props.Report {
	t.Helper()
	r, err := props.Run(t.Context(), target, props.Seed(1), props.MaxOps(steps))
	if err != nil || r.Failure != nil {
		t.Fatal(err, r)
	}
	return r
}

type extent struct{ lo, hi uint64 }

// quirky takes every liberty that the promise Fit leaves: any tie, either end of the hole, and a
// Realloc that stays, slides or moves.
type quirky struct {
	props.Promises
	base, size uint64
	blocks     []*quirkyBlock // in order
	random     *rand.Rand
}

type quirkyBlock struct{ extent }

func (q *quirky) holes() []extent {
	var holes []extent
	at := uint64(0)
	for _, b := range q.blocks {
		holes, at = append(holes, extent{at, b.lo}), b.hi
	}
	return append(holes, extent{at, q.size})
}

func (q *quirky) need(size uint64) uint64 {
	return (size + q.Overhead + q.Granule - 1) / q.Granule * q.Granule
}

func (q *quirky) choose(need uint64) (extent, bool) {
	holes := slices.DeleteFunc(q.holes(), func(h extent) bool { return h.hi-h.lo < need })
	if len(holes) == 0 {
		return extent{}, false
	}
	if q.Fit != props.FirstFit {
		q.random.Shuffle(len(holes), func(i, j int) { holes[i], holes[j] = holes[j], holes[i] })
	}
	bySize := func(a, b extent) int { return int(a.hi-a.lo) - int(b.hi-b.lo) }
	switch q.Fit {
	case props.BestFit:
		return slices.MinFunc(holes, bySize), true
	case props.WorstFit:
		return slices.MaxFunc(holes, bySize), true
	}
	return holes[0], true
}

// put takes room at lo, in a hole that ends at hi.
func (q *quirky) put(lo, need, hi uint64) *quirkyBlock {
	b := &quirkyBlock{extent{lo, lo + need}}
	if hi-b.hi < q.MinHole {
		b.hi = hi
	}
	q.insert(b)
	return b
}

func (q *quirky) insert(b *quirkyBlock) {
	i, _ := slices.BinarySearchFunc(q.blocks, b, func(x, y *quirkyBlock) int { return int(x.lo) - int(y.lo) })
	q.blocks = slices.Insert(q.blocks, i, b)
}

func (q *quirky) alloc(size uint64) (*quirkyBlock, error) {
	if size == 0 && q.random.IntN(2) == 0 {
		return nil, nil
	}
	need := q.need(size)
	hole, ok := q.choose(need)
	if size == 0 || size > q.size || !ok {
		return nil, errFull
	}
	if q.random.IntN(2) == 0 && hole.hi-hole.lo-need >= q.MinHole {
		hole.lo = hole.hi - need
	}
	return q.put(hole.lo, need, hole.hi), nil
}

func (q *quirky) aligned(size, align uint64) (*quirkyBlock, error) {
	for _, hole := range q.holes() {
		lo := hole.lo + -(q.base+hole.lo+q.Overhead)%align
		if size > 0 && size <= q.size && lo+q.need(size) <= hole.hi {
			return q.put(lo, q.need(size), hole.hi), nil
		}
	}
	return nil, errFull
}

func (q *quirky) free(b *quirkyBlock) error {
	q.blocks = slices.DeleteFunc(q.blocks, func(x *quirkyBlock) bool { return x == b })
	return nil
}

func (q *quirky) realloc(b *quirkyBlock, size uint64) (*quirkyBlock, error) {
	if b == nil {
		return q.alloc(size)
	}
	switch q.random.IntN(4) {
	case 3: // stay, and never look at the hole after
		if need := q.need(size); size > 0 && size <= q.size && need <= b.hi-b.lo {
			if b.hi-b.lo-need >= q.MinHole {
				b.hi = b.lo + need
			}
			return b, nil
		}
		fallthrough
	case 0: // move
		moved, err := q.alloc(size)
		if err != nil {
			return nil, err
		}
		return moved, q.free(b)
	case 1: // stay
		_ = q.free(b)
		for _, hole := range q.holes() {
			if hole.lo <= b.lo && size > 0 && size <= q.size && b.lo+q.need(size) <= hole.hi {
				return q.put(b.lo, q.need(size), hole.hi), nil
			}
		}
	default: // slide
		_ = q.free(b)
	}
	moved, err := q.alloc(size)
	if err != nil {
		q.insert(b)
	}
	return moved, err
}

func TestEveryLibertyOfFitPasses(t *testing.T) {
	for _, fit := range []props.Fit{props.AnyFit, props.FirstFit, props.BestFit, props.WorstFit} {
		for _, p := range []props.Promises{
			{Granule: 1},
			{Granule: 16, Overhead: 16},
			{Granule: 8, Overhead: 8, MinHole: 32},
			{Granule: 1, MinHole: 24},
		} {
			p.Fit, p.Bounded, p.MaxCapacity, p.MaxAlign = fit, true, 4096, 64
			t.Run(fmt.Sprintf("fit %d granule %d min hole %d", fit, p.Granule, p.MinHole), func(t *testing.T) {
				t.Parallel()
				r := mustPass(t, props.ForRanges(p, func(capacity uint64) (props.Ranges[*quirkyBlock], error) {
					q := &quirky{Promises: p, base: 1 << 40, size: capacity, random: rand.New(rand.NewPCG(capacity, 1))}
					return props.Ranges[*quirkyBlock]{
						Alloc: q.alloc, AllocAligned: q.aligned, Realloc: q.realloc, Free: q.free, Base: q.base,
						Offset: func(b *quirkyBlock) uint64 { return q.base + b.lo + p.Overhead },
					}, nil
				}), 30_000)
				if r.Reached["placements judged"] < 1000 {
					t.Errorf("Fit was hardly judged: %v", r)
				}
			})
		}
	}
}

func TestAReallocThatChangesNothingNeedNotTakeASliver(t *testing.T) {
	p := props.Promises{Bounded: true, Fit: props.FirstFit, Granule: 8, MinHole: 32}
	target := props.ForRanges(p, func(capacity uint64) (props.Ranges[*quirkyBlock], error) {
		q := &quirky{Promises: p, size: capacity}
		return props.Ranges[*quirkyBlock]{
			Alloc:   func(size uint64) (*quirkyBlock, error) { return q.aligned(size, 1) },
			Realloc: func(b *quirkyBlock, _ uint64) (*quirkyBlock, error) { return b, nil },
			Offset:  func(b *quirkyBlock) uint64 { return b.lo },
			Free:    q.free,
		}, nil
	})
	const script = "allocheck 1\ncapacity 256\na = alloc 1\nb = alloc 1\nc = alloc 1\nfree b\nrealloc a 2\nd = alloc 1\n"
	if r, err := props.Replay(t.Context(), target, script); err != nil || r.Failure != nil {
		t.Fatal(err, r)
	}
}

// The target sees only the calls that its promises admit.
func TestLimitsAreKept(t *testing.T) {
	for _, order := range []props.Order{props.AnyOrder, props.OldestFirst, props.NewestFirst} {
		p := props.Promises{MinCapacity: 100, MaxCapacity: 1000, Granule: 48, MaxSize: 300, MaxAlign: 8, MaxBlocks: 9, NoZeroSize: true, FreeOrder: order}
		r := mustPass(t, props.ForHeap(p, func(capacity int) (props.Heap, error) {
			if capacity < 100 || capacity > 1000 || capacity%48 != 0 {
				return props.Heap{}, fmt.Errorf("opened with %d", capacity)
			}
			var live []*byte
			validated := false
			aligned := func(size, align int) ([]byte, error) {
				if size == 0 || size > 300 || align > 8 || len(live) == 9 {
					return nil, fmt.Errorf("asked for %d at %d with %d live", size, align, len(live))
				}
				b := make([]byte, size+16)[:size]
				live, validated = append(live, &b[0]), false
				return b, nil
			}
			return props.Heap{
				Alloc: func(size int) ([]byte, error) { return aligned(size, 1) }, AllocAligned: aligned,
				Free: func(b []byte) error {
					i := slices.Index(live, &b[0])
					if i < 0 || cap(b) != len(b)+16 || order == props.OldestFirst && i > 0 || order == props.NewestFirst && i < len(live)-1 {
						return fmt.Errorf("freed number %d of %d", i, len(live))
					}
					live, validated = slices.Delete(live, i, i+1), false
					return nil
				},
				Validate: func() error { validated = true; return nil },
				Close: func() error {
					if len(live) > 0 || !validated {
						return fmt.Errorf("closed with %d live, validated %v", len(live), validated)
					}
					return nil
				},
			}, nil
		}), 20_000)
		if got := r.Reached["most live blocks"]; got != 9 {
			t.Errorf("at most %d blocks were live, where 9 may be", got)
		}
	}
}

func TestRealMemoryIsLimitedWithoutFree(t *testing.T) {
	memory := make([]byte, 64<<20)
	mustPass(t, props.ForHeap(props.Promises{MaxSize: 1 << 30}, func(int) (props.Heap, error) {
		rest := memory
		return props.Heap{Alloc: func(size int) (b []byte, err error) {
			if size > len(rest) {
				return nil, errFull
			}
			b, rest = rest[:size], rest[size:]
			return b, nil
		}}, nil
	}), 10_000)
}
