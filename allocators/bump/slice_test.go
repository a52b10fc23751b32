package bump_test

import (
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bump"
)

func upTo(n int) []int {
	values := make([]int, n)
	for i := range values {
		values[i] = i + 1
	}
	return values
}

func TestEveryPartReplacesEveryRange(t *testing.T) {
	var a bump.Arena
	for n := range 10 {
		values := upTo(n)
		for k := range (n + 1) * (n + 1) * (n + 1) * (n + 1) {
			i, j, from, to := k%(n+1), k/(n+1)%(n+1), k/(n+1)/(n+1)%(n+1), k/(n+1)/(n+1)/(n+1)
			if i > j || from > to {
				continue
			}
			s := bump.NewSlice(&a, values...)
			s.Replace(i, j, s.Sub(from, to).View()...)
			if want := slices.Concat(values[:i], values[from:to], values[j:]); !slices.Equal(s.View(), want) {
				t.Fatalf("%v with [%d:%d] replaced by [%d:%d] is %v, want %v", values, i, j, from, to, s, want)
			}
			a.Reset()
		}
	}
}

func TestSliceCapacities(t *testing.T) {
	var a bump.Arena
	for length, want := range map[int]int{0: 0, 1: 8, 8: 8, 9: 16, 16: 16, 17: 32, 1000: 1024} {
		wantEqual(t, fmt.Sprint("capacity for ", length), bump.NewSlice(&a, upTo(length)...).Cap(), want)
	}
}

func TestASubSliceSharesUntilItsLengthChanges(t *testing.T) {
	var a bump.Arena
	s := bump.NewSlice(&a, upTo(5)...)
	part := s.Sub(1, -1)
	part.Set(-1, 9)
	bump.Remove(&part, 2)
	part.Set(0, 7)
	wantEqual(t, "both", fmt.Sprint(s, part), "[1 2 3 9 5] [7 9]")
}

func TestAFullArenaLeavesTheSliceAsItWas(t *testing.T) {
	a := newArena(t, bump.Limit(8))
	s := bump.NewSlice(a, []byte("abcdefgh")...)
	for name, f := range map[string]func(){
		"Append": func() { s.Append('x') }, "Insert": func() { s.Insert(0, 'x') }, "Extend": func() { s.Extend(s) },
		"Replace": func() { s.Replace(0, 1, 'x', 'y') }, "NewSlice": func() { bump.NewSlice(a, 1) }, "Concat": func() { bump.Concat(a, s.View()) },
	} {
		wantError(t, name, panicOf(f), allocators.ErrNoSpace)
		wantEqual(t, name, string(s.View()), "abcdefgh")
	}
}

func TestSliceLengthsCannotOverflow(t *testing.T) {
	var a bump.Arena
	half := make([]struct{}, bump.MaxSize/2)
	s := bump.Concat(&a, half, half)
	wantEqual(t, "length", s.Len(), bump.MaxSize)
	wantError(t, "one more", s.TryAppend(struct{}{}), allocators.ErrSize)
}

func TestTheZeroSlice(t *testing.T) {
	var s bump.Slice[int]
	wantEqual(t, "printed", s.String(), "[]")
	wantError(t, "appending nothing", s.TryAppend(), nil)
	wantError(t, "appending", s.TryAppend(1), allocators.ErrNoSpace)
}

func TestAFreedSlicePanics(t *testing.T) {
	var a bump.Arena
	freed := func(s bump.Slice[int]) error { return panicOf(func() { s.Len() }) }
	old, grown, empty := bump.NewSlice(&a, 1), bump.NewSlice(&a, 1), bump.NewSlice[int](&a)
	outer := a.Mark()
	grown.Append(upTo(8)...)
	inner := a.Mark()
	young := bump.NewSlice(&a, 1)

	wantError(t, "Rewind", a.Rewind(inner), nil)
	wantError(t, "made after the mark", freed(young), allocators.ErrBadBlock)
	wantError(t, "grown before the mark", freed(grown), nil)
	young = bump.NewSlice(&a, 1)
	wantError(t, "made after the rewind", freed(young), nil)

	wantError(t, "Rewind", a.Rewind(outer), nil)
	wantError(t, "made after a later mark", freed(young), allocators.ErrBadBlock)
	wantError(t, "grown after the mark", freed(grown), allocators.ErrBadBlock)
	wantError(t, "made before the mark", freed(old), nil)

	a.Reset()
	wantError(t, "after Reset", freed(old), allocators.ErrBadBlock)
	empty.Append(1) // it had no memory to lose
	wantError(t, "Close", a.Close(), nil)
	wantError(t, "after Close", freed(empty), allocators.ErrBadBlock)
	wantError(t, "after Reset and Close", freed(old), allocators.ErrBadBlock)
}

func TestOwnedIsInlineUpToEight(t *testing.T) {
	var o bump.Owned[int]
	for length, want := range map[int]float64{8: 0, 9: 1} {
		values := upTo(length)
		wantEqual(t, fmt.Sprint("allocations for ", length), testing.AllocsPerRun(3, func() { o.Set(values, nil) }), want)
		wantEqual(t, "spare capacity", cap(o.View()), length)
	}
}

func TestOwnedDeletersThatMisbehave(t *testing.T) {
	var o bump.Owned[int]
	var deleted []int
	note := func(values []int) { deleted = append(deleted, values...) }
	o.Set([]int{1}, func([]int) { panic(io.EOF) })
	wantError(t, "Set", panicOf(func() {
		o.Set([]int{2}, func(values []int) {
			note(values)
			o.Set([]int{3}, note)
		})
	}), io.EOF)
	o.Set([]int{4}, note)
	o.Release()
	o.Release()
	wantEqual(t, "deleted", fmt.Sprint(deleted, o.View()), "[2 3 4] []")
}
