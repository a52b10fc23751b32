//go:build amd64

package constants

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/base/rng"
)

var sink int

func find(found []Constant, value uint64) (Constant, bool) {
	i := slices.IndexFunc(found, func(c Constant) bool { return c.Value == value })
	if i < 0 {
		return Constant{}, false
	}
	return found[i], true
}

// expect checks the constants at distance 0.
func expect(t *testing.T, found []Constant, compared, plain []uint64) {
	t.Helper()
	for _, value := range slices.Concat(compared, plain) {
		if c, ok := find(found, value); !ok || c.Distance != 0 || c.Compared != slices.Contains(compared, value) {
			t.Errorf("%d is missing or misjudged in %v", value, found)
		}
	}
}

func branch(taken bool) {
	if taken {
		sink++
	}
}

//go:noinline
func callee(n int) { branch(n == 70001) }

func TestForms(t *testing.T) {
	for _, c := range []struct {
		name            string
		f               any
		compared, plain []uint64
	}{
		{"immediate", func(n int) { branch(n == 12345) }, []uint64{12345}, nil},
		{"negative", func(n int) { branch(n == -12345) }, []uint64{12345}, nil},
		{"64 bits", func(n int) { branch(n == 5<<32+1) }, []uint64{5<<32 + 1}, nil},
		{"32 bits in 64", func(n int) { branch(n == 1<<32-1) }, []uint64{1<<32 - 1}, nil},
		{"unsigned", func(n uint32) { branch(n == 3e9) }, []uint64{3e9}, nil},
		{"16 bits", func(n uint16) { branch(n == 50000) }, []uint64{50000}, nil},
		{"range", func(n uint) { branch(n-3001 <= 1000) }, []uint64{3001, 4001}, nil},
		{"wide range", func(n uint) { branch(n-7<<32 <= 1000) }, []uint64{7 << 32, 7<<32 + 1000}, nil},
		{"two ends", func(n int) { branch(n >= 3001 && n <= 4001) }, []uint64{3001, 4001}, nil},
		{"rounding", func(n int) int { return (n + 4095) &^ 4095 }, nil, []uint64{4095, 4096}},
		{"length", func() []byte { return make([]byte, 77777) }, nil, []uint64{77777}},
		{"call", func(n int) { callee(n) }, []uint64{70001}, nil},
		{"func value", func() func(int) { return callee }, []uint64{70001}, nil},
		{"closure", func(n int) func() { return func() { branch(n == 70002) } }, []uint64{70002}, nil},
		{"method value", func(h *heap) func(int) { return h.alloc }, []uint64{70003}, nil},
		{"generic", func(b *box[int]) { b.put(sink) }, []uint64{70006}, nil},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, Of(Entries(c.f)), c.compared, c.plain) })
	}
}

// Compared is not checked, since under libfuzzer's instrumentation the remainder is really computed.
func TestDivisorsAreRecovered(t *testing.T) {
	for want, f := range map[uint64]any{
		100003: func(n int) { branch(n%100003 == 0) },
		5000:   func(n uint32) { branch(n%5000 == 0) },
	} {
		if c, ok := find(Of(Entries(f)), want); !ok || c.Distance != 0 {
			t.Errorf("%d is %v", want, c)
		}
	}
}

type wide struct {
	_     [5000]byte
	field int
}

//go:noinline
func fill(b *[9000]byte) { b[0]++ }

func TestNoiseIsAbsent(t *testing.T) {
	for name, f := range map[string]any{
		"frame":      func() { var b [9000]byte; fill(&b) },
		"field":      func(w *wide) int { return w.field },
		"shift":      func(n int) int { return n >> 37 },
		"division":   func(n int, m uint32) (int, uint32) { return n / 7, m / 11 },
		"string":     func() string { return "a string of more than a few bytes" },
		"error":      func() error { return errors.New("a string of more than a few bytes") },
		"letters":    func(s string) bool { return s == "abcdefgh" },
		"standard":   func(d time.Duration) float64 { return d.Hours() },
		"the module": func(seed uint64) uint64 { r := rng.New(seed, 0); return r.Uint64() },
	} {
		for _, c := range Of(Entries(f)) {
			// Instrumentation and allocation leave a few small numbers, and clearing the frame its size.
			if c.Distance == 0 && c.Value > 16 && (name != "frame" || c.Value > 9000) {
				t.Errorf("%s: %v", name, c)
			}
		}
	}
}

type heap struct{ size int }

//go:noinline
func (h *heap) alloc(n int) { branch(n+h.size == 70003) }

//go:noinline
func (h *heap) free(n int) { branch(n+h.size == 70004) }

type pool struct{}

func (*pool) get(n int) { branch(n == 70005) }

type getter interface{ get(int) }

type box[T any] struct{ _ T }

//go:noinline
func (*box[T]) put(n int) { branch(n == 70006) }

func TestDistances(t *testing.T) {
	new(heap).free(0)
	found := Of(Entries((*heap).alloc, func() getter { return new(pool) }, func(g getter) { g.get(1) }))
	for value, want := range map[uint64]int{70003: 0, 70004: 1, 70005: 1, 70001: 2} {
		if c, _ := find(found, value); c.Distance != want || !strings.HasPrefix(c.Where, "constants_test.go:") {
			t.Errorf("%d is %v, and should be at distance %d", value, c, want)
		}
	}
	for i, c := range found {
		if first, _ := find(found, c.Value); first != c || c.Value == 0 {
			t.Errorf("%v is 0 or comes twice", c)
		}
		if p := found[max(i-1, 0)]; p.Distance > c.Distance || p.Distance == c.Distance && c.Compared && !p.Compared {
			t.Errorf("%v comes before %v", p, c)
		}
	}
}

func TestEntryInStandardLibrary(t *testing.T) {
	if c, ok := find(Of(Entries(new(bytes.Buffer).ReadFrom)), bytes.MinRead); !ok || c.Distance != 0 {
		t.Errorf("bytes.MinRead is %v", c)
	}
}

func TestBadAddresses(t *testing.T) {
	expect(t, Of(append([]uintptr{0, 1, 8192, 1 << 46, 1 << 63, ^uintptr(0)}, Entries(callee)...)), []uint64{70001}, nil)
	if found := Of(nil); found != nil {
		t.Error(found)
	}
}

func TestCallersGetTheirOwnCopies(t *testing.T) {
	entries := Entries(callee, fill)
	want := rank(collect(entries))
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			got := Of(entries)
			if !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
			clear(got)
		})
	}
	wg.Wait()
}

func TestEntries(t *testing.T) {
	type target struct {
		F, Nil func(int)
		hidden func(*[9000]byte)
		Parts  []struct{ F func(bool) }
		Self   *target
	}
	v := &target{F: callee, hidden: fill, Parts: []struct{ F func(bool) }{{branch}}}
	v.Self = v
	want := []uintptr{reflect.ValueOf(callee).Pointer(), reflect.ValueOf(fill).Pointer(), reflect.ValueOf(branch).Pointer()}
	if got := Entries(nil, 1, (*target)(nil), v, callee); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
