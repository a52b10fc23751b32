package bestfit

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/model"
)

func mustNew(t *testing.T, capacity uint64, opts ...Option) *Allocator {
	t.Helper()
	a, err := New(capacity, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func mustAlloc(t *testing.T, a *Allocator, size uint64) Block {
	b, err := a.Alloc(size)
	if err != nil {
		t.Fatalf("Alloc(%d): %v", size, err)
	}
	return b
}

func mustFree(t *testing.T, a *Allocator, blocks ...Block) {
	for _, b := range blocks {
		if err := a.Free(b); err != nil {
			t.Fatalf("Free(%v): %v", b, err)
		}
	}
}

func TestNew(t *testing.T) {
	for name, c := range map[string]struct {
		capacity uint64
		opts     []Option
		want     uint64 // the capacity, or 0 for an error
	}{
		"one byte":              {1, nil, 1},
		"every offset but one":  {math.MaxUint64, nil, math.MaxUint64},
		"rounded down":          {31, []Option{Granule(16)}, 16},
		"ends at the top":       {16, []Option{Base(math.MaxUint64 - 15)}, 16},
		"ends past the top":     {17, []Option{Base(math.MaxUint64 - 15)}, 0},
		"no capacity":           {0, nil, 0},
		"below a granule":       {15, []Option{Granule(16)}, 0},
		"granule 0":             {64, []Option{Granule(0)}, 0},
		"granule 12":            {64, []Option{Granule(12)}, 0},
		"base inside a granule": {64, []Option{Granule(16), Base(8)}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			a, err := New(c.capacity, c.opts...)
			if c.want == 0 {
				if !errors.Is(err, allocators.ErrOption) {
					t.Fatalf("got %v, want ErrOption", err)
				}
				return
			}
			if err != nil || a.Stats().Capacity != c.want {
				t.Fatalf("got %v, want a capacity of %d", err, c.want)
			}
			mustFree(t, a, mustAlloc(t, a, c.want))
			if b, err := a.AllocAligned(c.want, 1); b.Size() != c.want || err != nil || a.Validate() != nil {
				t.Errorf("the whole region: %v, %v, %v", b, err, a.Validate())
			}
		})
	}
}

func TestErrorsChangeNothing(t *testing.T) {
	a, other := mustNew(t, 1024, Granule(16)), mustNew(t, 1024, Granule(16))
	beforeReset, emptyBeforeReset := mustAlloc(t, a, 16), mustAlloc(t, a, 0)
	a.Reset()
	foreign := mustAlloc(t, other, 16) // the twin of the live block below
	mustAlloc(t, a, 16)
	freed := mustAlloc(t, a, 16)
	mustFree(t, a, freed)
	mustAlloc(t, other, 16)
	want, holes := a.Stats(), slices.Collect(a.Holes())

	only := func(b Block, err error) error {
		if b != (Block{}) {
			t.Errorf("the block %v came with the error %v", b, err)
		}
		return err
	}
	for name, c := range map[string]struct{ got, want error }{
		"zero":                {a.Free(Block{}), allocators.ErrBadBlock},
		"freed":               {a.Free(freed), allocators.ErrBadBlock},
		"before Reset":        {a.Free(beforeReset), allocators.ErrBadBlock},
		"empty, before Reset": {a.Free(emptyBeforeReset), allocators.ErrBadBlock},
		"foreign":             {a.Free(foreign), allocators.ErrBadBlock},
		"foreign, new slot":   {a.Free(mustAlloc(t, other, 16)), allocators.ErrBadBlock},
		"foreign, empty":      {a.Free(mustAlloc(t, other, 0)), allocators.ErrBadBlock},
		"overflow":            {only(a.Alloc(math.MaxUint64 - 14)), allocators.ErrSize},
		"overflow, aligned":   {only(a.AllocAligned(math.MaxUint64, 16)), allocators.ErrSize},
		"align 0":             {only(a.AllocAligned(1, 0)), allocators.ErrAlign},
		"align 48":            {only(a.AllocAligned(1, 48)), allocators.ErrAlign},
		"huge":                {only(a.Alloc(math.MaxUint64 - 15)), allocators.ErrNoSpace},
		"a byte too many":     {only(a.Alloc(1009)), allocators.ErrNoSpace},
		"no aligned place":    {only(a.AllocAligned(1, 1<<63)), allocators.ErrNoSpace},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	want.Refusals += 3
	if a.Stats() != want || !slices.Equal(slices.Collect(a.Holes()), holes) || a.Validate() != nil {
		t.Errorf("got %+v, want %+v; Validate says %v", a.Stats(), want, a.Validate())
	}
}

// A byte more than 127 is in a class that the allocator does not have.
func TestJustPastTheCapacity(t *testing.T) {
	a := mustNew(t, 127)
	_, plain := a.Alloc(128)
	_, aligned := a.AllocAligned(128, 2)
	if !errors.Is(plain, allocators.ErrNoSpace) || !errors.Is(aligned, allocators.ErrNoSpace) {
		t.Errorf("got %v and %v", plain, aligned)
	}
}

func TestNewAllocatorsShareNoStamp(t *testing.T) {
	a, twin := mustNew(t, 8), mustNew(t, 8)
	for size := range uint64(3) {
		if own := mustAlloc(t, a, size); twin.Free(own) == nil || a.Free(mustAlloc(t, twin, size)) == nil {
			t.Errorf("a foreign block of %d bytes was freed", size)
		}
	}
}

func TestStaleHoweverOftenItsSlotIsReused(t *testing.T) {
	a, other := mustNew(t, 8), mustNew(t, 8)
	stale, foreign := mustAlloc(t, a, 8), mustAlloc(t, other, 8)
	mustFree(t, a, stale)
	for reuse := range 3 * stampBatch {
		b := mustAlloc(t, a, 8)
		if a.Free(stale) == nil || a.Free(foreign) == nil {
			t.Fatalf("a bad block was freed at reuse %d", reuse)
		}
		mustFree(t, a, b)
	}
}

func TestEmptyBlocksTakeNothing(t *testing.T) {
	a := mustNew(t, 32, Base(64))
	left := mustAlloc(t, a, 16)
	empty := mustAlloc(t, a, 0)
	right := mustAlloc(t, a, 16)
	whenFull, err := a.AllocAligned(0, 4096)
	if err != nil || whenFull != empty || empty.Offset() != 64 || empty.Size() != 0 {
		t.Errorf("got %v and %v, %v", empty, whenFull, err)
	}
	mustFree(t, a, left, right, whenFull)
	want := allocators.Stats{Capacity: 32, Free: 32, LargestHole: 32, Peak: 32, Holes: 1, Allocs: 2, Frees: 2}
	if got := a.Stats(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// The sizes fall into a few classes, so that trees grow and ties are common.
func TestAgreesWithTheModel(t *testing.T) {
	for _, c := range []struct {
		least, spread uint64
		opts          []Option
	}{{1, 4, nil}, {1, 300, []Option{Locked()}}, {1 << 33, 8, nil}} {
		capacity := 80 * (c.least + c.spread/2)
		a, m := mustNew(t, capacity, append(c.opts, Base(5))...), model.Allocator{Policy: model.BestFit, Base: 5, Capacity: capacity}
		random := rand.New(rand.NewPCG(1, c.spread))
		var live []Block
		for step := range 6000 {
			switch size, align := c.least+random.Uint64N(c.spread), uint64(1)<<random.IntN(6); {
			case step%2500 == 2499:
				a.Reset()
				m.Reset()
				live = nil
			case len(live) > 0 && random.IntN(10) < 3+step/100%2*3:
				i := random.IntN(len(live))
				if err := errors.Join(a.Free(live[i]), m.Free(live[i].Offset())); err != nil {
					t.Fatal(err)
				}
				live = slices.Delete(live, i, i+1)
			default:
				alloc := func(size uint64) (Block, error) { return a.AllocAligned(size, align) }
				if step%3 != 0 {
					alloc, align = a.Alloc, 1
				}
				b, err := alloc(size)
				if offset, want := m.AllocAligned(size, align); !errors.Is(err, want) || b.Offset() != offset {
					t.Fatalf("step %d: got %v, %v, want %d, %v", step, b, err, offset, want)
				}
				if err == nil {
					live = append(live, b)
				}
			}
			if err := a.Validate(); err != nil || a.Stats() != m.Stats() || !slices.Equal(slices.Collect(a.Holes()), m.Holes()) {
				t.Fatalf("step %d: %v\n got %+v\nwant %+v", step, err, a.Stats(), m.Stats())
			}
		}
	}
}

func TestLockedInspectsWhileOthersWork(t *testing.T) {
	a := mustNew(t, 1<<20, Locked())
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 200 {
				b, err := a.Alloc(100)
				for range a.Holes() {
					err = errors.Join(err, a.Validate(), a.Free(b))
					break
				}
				if err != nil || a.Stats().Blocks > 3 {
					t.Errorf("%v, %+v", err, a.Stats())
				}
			}
		})
	}
	group.Wait()
}

func TestNoGoAllocations(t *testing.T) {
	for _, opts := range [][]Option{nil, {Locked()}} {
		a := mustNew(t, 1<<20, opts...)
		var blocks [100]Block
		count := testing.AllocsPerRun(10, func() {
			for i := range blocks {
				blocks[i] = mustAlloc(t, a, uint64(i))
			}
			for i := 0; i < len(blocks); i += 2 {
				mustFree(t, a, blocks[i])
			}
			_, _ = a.AllocAligned(10, 64)
			_, _ = a.Alloc(1 << 20)
			_ = a.Free(blocks[2])
			_ = a.Stats()
			a.Reset()
		})
		if count != 0 {
			t.Errorf("%v allocations with %d options", count, len(opts))
		}
	}
}
