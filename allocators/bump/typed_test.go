package bump_test

import (
	"runtime"
	"sync/atomic"
	"testing"
	"unsafe"
	"weak"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bump"
)

type pointee [64]byte

// hide stores a new pointee in the arena and nowhere else, inside a T.
func hide[T any](a *bump.Arena, wrap func(*pointee) T) weak.Pointer[pointee] {
	p := new(pointee)
	bump.Make[T](a, 3)[2] = wrap(p)
	return weak.Make(p)
}

func TestPointeesLiveAsLongAsTheirBlock(t *testing.T) {
	type nested struct {
		tag   byte
		inner [1]struct{ p *pointee }
	}
	for _, opts := range [][]bump.Option{nil, {bump.Buffer(make([]byte, 64*kib))}} {
		a := newArena(t, opts...)
		watched := map[string]weak.Pointer[pointee]{
			"pointer":   hide(a, func(p *pointee) *pointee { return p }),
			"slice":     hide(a, func(p *pointee) []byte { return p[:] }),
			"string":    hide(a, func(p *pointee) string { return unsafe.String(&p[0], len(p)) }),
			"interface": hide(a, func(p *pointee) any { return p }),
			"func":      hide(a, func(p *pointee) func() byte { return func() byte { return p[0] } }),
			"map":       hide(a, func(p *pointee) map[int]*pointee { return map[int]*pointee{0: p} }),
			"unsafe":    hide(a, func(p *pointee) unsafe.Pointer { return unsafe.Pointer(p) }),
			"nested":    hide(a, func(p *pointee) (n nested) { n.tag, n.inner[0].p = 1, p; return n }),
			"channel":   hide(a, func(p *pointee) chan *pointee { c := make(chan *pointee, 1); c <- p; return c }),
			"release":   weak.Make(bump.Autorelease(a, new(pointee), func(*pointee) {})),
		}
		s := bump.NewSlice(a, new(pointee))
		s.Append(make([]*pointee, 100)...)
		watched["Slice"] = weak.Make(s.At(0))
		for _, alive := range []bool{true, false} {
			runtime.GC()
			for kind, w := range watched {
				wantEqual(t, "alive in a "+kind, w.Value() != nil, alive)
			}
			a.Reset()
		}
	}
}

func TestTypesWithoutPointersShareTheBytes(t *testing.T) {
	a := newArena(t, bump.Buffer(alignedBuffer(256)))
	bump.New[struct {
		none [0]*int
		a    [3]bool
	}](a)
	counter := bump.New[atomic.Int64](a)
	counter.Add(1) // faults on 32 bits unless it is aligned
	bump.Make[complex128](a, 2)
	bump.New[uintptr](a)
	alloc(t, a, 256-8-8-32-8)
}

func TestEmptyValuesTakeNothing(t *testing.T) {
	var a bump.Arena
	wantEqual(t, "New", bump.New[struct{}](&a) != nil, true)
	wantEqual(t, "many", len(bump.Make[[0]*int](&a, bump.MaxSize+1)), bump.MaxSize+1)
	wantEqual(t, "none", len(bump.Make[string](&a, 0)), 0)
	_, err := bump.TryMake[struct{}](&a, -1)
	wantError(t, "a negative count", err, allocators.ErrSize)
	wantEqual(t, "statistics", a.Stats(), allocators.Stats{})
}

func TestTypedChunksCountAgainstTheLimit(t *testing.T) {
	type node struct {
		p   *int
		pad [40 - unsafe.Sizeof(uintptr(0))]byte
	}
	a := newArena(t, bump.Limit(1000))
	for range 1000 / 40 {
		bump.New[node](a).pad[0] = 1
	}
	wantEqual(t, "capacity", a.Stats().Capacity, 1000)
	wantError(t, "New", panicOf(func() { bump.New[node](a).p = nil }), allocators.ErrNoSpace)
	wantError(t, "New without pointers", panicOf(func() { bump.New[int](a) }), allocators.ErrNoSpace)
}
