package bump_test

import (
	"bytes"
	"errors"
	"math"
	"testing"
	"unsafe"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bump"
)

const kib = 1 << 10

func newArena(t *testing.T, opts ...bump.Option) *bump.Arena {
	t.Helper()
	a, err := bump.NewArena(opts...)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func alloc(t *testing.T, a *bump.Arena, size int) []byte {
	t.Helper()
	b, err := a.Alloc(size)
	if err != nil || len(b) != size || cap(b) != size {
		t.Fatalf("Alloc(%d) gives length %d, capacity %d, %v", size, len(b), cap(b), err)
	}
	return b
}

func addressOf(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// alignedBuffer returns dirty memory that starts at a multiple of 256.
func alignedBuffer(size int) []byte {
	b := bytes.Repeat([]byte{0xff}, size+256)
	return b[-addressOf(b)%256:][:size]
}

func wantError(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got error %v, want %v", what, err, want)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// panicOf returns what f panics with, as an error, or nil.
func panicOf(f func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case error:
			err = cause
		case string:
			err = errors.New(cause)
		}
	}()
	f()
	return nil
}

func TestGrowth(t *testing.T) {
	var a bump.Arena
	wantEqual(t, "a new arena", a.Stats(), allocators.Stats{})
	held := uint64(0)
	for _, step := range []struct{ size, chunk int }{
		{0, 0}, {1, 4 * kib}, {4*kib - 8, 0}, {1, 8 * kib}, {20*kib + 1, 20*kib + 8}, {1, 40*kib + 16},
		{9 << 20, 9 << 20}, {1, 16 << 20}, {16 << 20, 16 << 20},
	} {
		alloc(t, &a, step.size)
		held += uint64(step.chunk)
		wantEqual(t, "capacity", a.Stats().Capacity, held)
	}
}

func TestStats(t *testing.T) {
	a := newArena(t, bump.Limit(16*kib))
	alloc(t, a, 4000)
	alloc(t, a, 97) // opens a second chunk, and leaves 96 bytes behind
	bump.New[[8]*int](a)
	_, err := a.Alloc(8 * kib)
	wantError(t, "past the limit", err, allocators.ErrNoSpace)
	const pointers = 8 * uint64(unsafe.Sizeof(uintptr(0)))
	const held, used = 12*kib + 256, 4*kib + 104 + pointers
	want := allocators.Stats{
		Capacity: held, Used: used, Free: held - used, LargestHole: 8*kib - 104, Peak: used, Blocks: 3, Holes: 2, Allocs: 3, Refusals: 1,
	}
	wantEqual(t, "in use", a.Stats(), want)

	a.Reset()
	want.Used, want.Free, want.LargestHole, want.Blocks, want.Holes = 0, held, 8*kib, 0, 3
	wantEqual(t, "after Reset", a.Stats(), want)

	alloc(t, a, 4*kib)
	a.Trim()
	wantEqual(t, "after Trim", a.Stats(), allocators.Stats{Capacity: 4 * kib, Used: 4 * kib, Peak: used, Blocks: 1, Allocs: 4, Refusals: 1})

	alloc(t, a, 8*kib)
	wantError(t, "Close", a.Close(), nil)
	wantEqual(t, "after Close", a.Stats(), allocators.Stats{Peak: 12 * kib, Allocs: 5, Refusals: 1})
}

func TestBadRequestsConsumeNothing(t *testing.T) {
	for _, opts := range [][]bump.Option{nil, {bump.Limit(math.MaxInt)}, {bump.Buffer(make([]byte, 64))}} {
		a := newArena(t, opts...)
		alloc(t, a, 8)
		before := a.Stats()
		for _, count := range []int{-1, math.MinInt, math.MaxInt, math.MaxInt - 7, bump.MaxSize + 1} {
			_, err := a.Alloc(count)
			wantError(t, "Alloc", err, allocators.ErrSize)
		}
		for _, count := range []int{-1, math.MaxUint/16 + 2, math.MaxInt/16 + 1, bump.MaxSize/16 + 1} {
			_, err := bump.TryMake[[16]byte](a, count)
			wantError(t, "TryMake", err, allocators.ErrSize)
			wantError(t, "Make", panicOf(func() { bump.Make[[4]*int](a, count) }), allocators.ErrSize)
		}
		for _, align := range []int{0, 3, -8, math.MinInt} {
			_, err := a.AllocAligned(8, align)
			wantError(t, "AllocAligned", err, allocators.ErrAlign)
		}
		wantEqual(t, "statistics", a.Stats(), before)
	}
}

func TestTheLargestBlockIncludesItsPadding(t *testing.T) {
	a := newArena(t, bump.Limit(64))
	for _, c := range []struct {
		size, align int
		want        error
	}{
		{bump.MaxSize, 1, allocators.ErrNoSpace}, {bump.MaxSize - 8, 16, allocators.ErrNoSpace},
		{bump.MaxSize - 7, 16, allocators.ErrSize}, {9, math.MaxInt/2 + 1, allocators.ErrSize},
		{9, 64, allocators.ErrNoSpace}, {8, 64, nil},
	} {
		_, err := a.AllocAligned(c.size, c.align)
		wantError(t, "AllocAligned", err, c.want)
	}
}

func TestSparesDoNotChangeWhatALimitGrants(t *testing.T) {
	a := newArena(t, bump.Limit(20*kib+4))
	for range 2 {
		for range 20 {
			alloc(t, a, kib)
		}
		a.Reset()
		alloc(t, a, 20*kib)
		a.Reset()
		bump.Make[*int](a, 64)
		wantEqual(t, "within the limit", a.Stats().Capacity <= 20*kib+4, true)
		a.Reset()
	}
}

func TestSparesAreKeptWhileTheLimitAllows(t *testing.T) {
	a := newArena(t, bump.Limit(4*kib+256))
	bump.New[*int](a)
	a.Reset()
	alloc(t, a, 1)
	wantEqual(t, "capacity", a.Stats().Capacity, 4*kib+256)
}

func TestSparesAreReusedAndDoNotPileUp(t *testing.T) {
	var a bump.Arena
	alloc(t, &a, 4*kib)
	second := alloc(t, &a, 8*kib)
	a.Reset()
	wantEqual(t, "the spare that fits", addressOf(alloc(t, &a, 8*kib)), addressOf(second))
	alloc(t, &a, 4*kib)
	wantEqual(t, "capacity", a.Stats().Capacity, 12*kib)
	for size := 9 * kib; size <= 20*kib; size += kib {
		a.Reset()
		alloc(t, &a, size)
	}
	wantEqual(t, "capacity", a.Stats().Capacity, 24*kib)
}

func TestALimitKeepsSixteenSpares(t *testing.T) {
	a := newArena(t, bump.Limit(128*kib))
	for i := range 40 {
		alloc(t, a, 4*kib+8*i)
		a.Reset()
		wantEqual(t, "spares", a.Stats().Holes, min(i+1, 16))
	}
}

func TestBufferIsUsedFromItsFirstWholeWordToItsLast(t *testing.T) {
	memory := alignedBuffer(40)
	a := newArena(t, bump.Buffer(memory[1:31]))
	wantEqual(t, "first block", addressOf(alloc(t, a, 16)), addressOf(memory[8:]))
	_, err := a.Alloc(1)
	wantError(t, "past the end", err, allocators.ErrNoSpace)
	want := bytes.Repeat([]byte{0xff}, 40)
	clear(want[8:24])
	wantEqual(t, "the buffer", string(memory), string(want))
}

func TestTypedChunksShortenTheBuffer(t *testing.T) {
	a := newArena(t, bump.Buffer(alignedBuffer(512)))
	for range 2 {
		bump.New[string](a)
		alloc(t, a, 256)
		_, err := a.Alloc(1)
		wantError(t, "bytes", err, allocators.ErrNoSpace)
		_, err = bump.TryNew[*int](a)
		wantError(t, "another type", err, allocators.ErrNoSpace)
		a.Reset()
		alloc(t, a, 512)
		a.Reset()
	}
}

func TestBadOptions(t *testing.T) {
	for name, opts := range map[string][]bump.Option{
		"negative limit": {bump.Limit(-1)}, "no limit": {bump.Limit(0)}, "tiny limit": {bump.Limit(7)},
		"nil buffer": {bump.Buffer(nil)}, "no whole word": {bump.Buffer(alignedBuffer(15)[1:])},
		"both": {bump.Limit(64), bump.Buffer(make([]byte, 64))}, "zero": {{}},
	} {
		_, err := bump.NewArena(opts...)
		wantError(t, name, err, allocators.ErrOption)
	}
	alloc(t, newArena(t, bump.Limit(8)), 8)
	alloc(t, newArena(t, bump.Buffer(alignedBuffer(8))), 8)
}

func TestValidateSeesAWriteAfterFree(t *testing.T) {
	var a bump.Arena
	alloc(t, &a, 8)
	m := a.Mark()
	inTop, inSpare := alloc(t, &a, 8), alloc(t, &a, 8*kib)
	wantError(t, "Rewind", a.Rewind(m), nil)
	for _, freed := range [][]byte{inTop, inSpare} {
		wantError(t, "clean", a.Validate(), nil)
		freed[len(freed)-1] = 1
		wantError(t, "written to", a.Validate(), allocators.ErrCorrupt)
		clear(freed)
	}
}

func TestClosed(t *testing.T) {
	var a bump.Arena
	alloc(t, &a, 8)
	m := a.Mark()
	for range 2 {
		wantError(t, "Close", a.Close(), nil)
		a.Reset()
		_, err := a.Alloc(8)
		wantError(t, "Alloc", err, allocators.ErrClosed)
		wantError(t, "New", panicOf(func() { bump.New[*int](&a) }), allocators.ErrClosed)
		wantError(t, "Defer", panicOf(func() { a.Defer(func() {}) }), allocators.ErrClosed)
		wantError(t, "Rewind", a.Rewind(m), allocators.ErrClosed)
	}
}

func TestSteadyStateMakesNoGoAllocation(t *testing.T) {
	type node struct{ next *node }
	object, nothing := new(node), func() {}
	var owned bump.Owned[int]
	for _, opts := range [][]bump.Option{nil, {bump.Limit(64 * kib)}, {bump.Buffer(make([]byte, 64*kib))}} {
		a := newArena(t, opts...)
		wantEqual(t, "allocations", testing.AllocsPerRun(5, func() {
			for range 100 {
				m := a.Mark()
				alloc(t, a, 5000)
				_ = a.Rewind(m)
				bump.New[node](a).next = bump.Autorelease(a, object, func(*node) {})
				a.Defer(nothing)
				s := bump.NewSlice(a, 1, 2, 3)
				s.Insert(0, s.Sub(1, 3).View()...)
				s.Append(4, 5, 6, 7)
				owned.Set(s.Sub(0, 8).View(), func([]int) {})
			}
			if len(opts) > 0 {
				_, _ = a.Alloc(64 * kib)
			}
			a.Reset()
		}), 0)
	}
}

func BenchmarkAlloc(b *testing.B) {
	var a bump.Arena
	for i := 0; b.Loop(); i++ {
		if _, err := a.Alloc(8 + i*8%64); err != nil {
			b.Fatal(err)
		}
		if i%1024 == 0 {
			a.Reset()
		}
	}
}
