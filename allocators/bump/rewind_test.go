package bump_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"testing"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bump"
)

func TestMarksGoStale(t *testing.T) {
	var a, other bump.Arena
	first := a.Mark()
	wantEqual(t, "a mark of the same moment", a.Mark(), first)
	alloc(t, &a, 8)
	second := a.Mark()
	wantError(t, "another arena's", a.Rewind(other.Mark()), allocators.ErrBadBlock)
	wantError(t, "the zero mark", a.Rewind(bump.Mark{}), allocators.ErrBadBlock)
	wantError(t, "first", a.Rewind(first), nil)
	wantError(t, "second", a.Rewind(second), allocators.ErrBadBlock)
	alloc(t, &a, 8)
	a.Mark()
	wantError(t, "second, with a new mark in its place", a.Rewind(second), allocators.ErrBadBlock)
	wantEqual(t, "blocks", a.Stats().Blocks, 1)
	wantError(t, "first again", a.Rewind(first), nil)
	a.Reset()
	wantError(t, "first, after Reset", a.Rewind(first), allocators.ErrBadBlock)
}

// A diary says in which order releases ran.
type diary string

func (d *diary) release(name string) { *d += diary(name) }

func TestReleasesSurvivePanicsAndGoexit(t *testing.T) {
	for name, end := range map[string]func(*bump.Arena, bump.Mark){
		"Reset":  func(a *bump.Arena, _ bump.Mark) { a.Reset() },
		"Rewind": func(a *bump.Arena, m bump.Mark) { _ = a.Rewind(m) },
		"Close":  func(a *bump.Arena, _ bump.Mark) { _ = a.Close() },
	} {
		for _, leave := range []func(){func() { panic(io.EOF) }, runtime.Goexit} {
			var a bump.Arena
			var d diary
			m := a.Mark()
			alloc(t, &a, 8)
			wantEqual(t, "borrowed", bump.Autorelease(&a, "a", d.release), "a")
			a.Defer(leave)
			bump.Autorelease(&a, "b", d.release)
			done := make(chan struct{})
			go func() {
				defer close(done)
				wantError(t, name, panicOf(func() { end(&a, m) }), io.EOF)
			}()
			<-done
			wantEqual(t, name+" frees", a.Stats().Blocks, 0)
			a.Reset()
			wantEqual(t, name, d, "ba")
		}
	}
}

func TestReleasesMayUseTheArena(t *testing.T) {
	for name, c := range map[string]struct {
		use    func(*bump.Arena, *diary)
		want   diary
		blocks int
	}{
		"Alloc":       {func(a *bump.Arena, _ *diary) { bump.New[*int](a); a.Mark() }, "b", 1},
		"Autorelease": {func(a *bump.Arena, d *diary) { bump.Autorelease(a, "c", d.release) }, "cb", 1},
		"Reset":       {func(a *bump.Arena, _ *diary) { a.Reset() }, "ba", 0},
		"Close":       {func(a *bump.Arena, _ *diary) { _ = a.Close() }, "ba", 0},
	} {
		var a bump.Arena
		var d diary
		alloc(t, &a, 8)
		bump.Autorelease(&a, "a", d.release)
		m := a.Mark()
		bump.Autorelease(&a, "b", d.release)
		a.Defer(func() { c.use(&a, &d) })
		wantError(t, name, a.Rewind(m), nil)
		wantEqual(t, name, d, c.want)
		wantEqual(t, name, a.Stats().Blocks, c.blocks)
	}
}

type closeWith struct{ err error }

func (c closeWith) Close() error { return c.err }

func TestCloseReturnsTheFirstErrorOfAutoClose(t *testing.T) {
	var a bump.Arena
	first := errors.New("first")
	wantEqual(t, "borrowed", bump.AutoClose(&a, closeWith{first}).err, first)
	bump.AutoClose(&a, closeWith{})
	a.Reset()
	bump.AutoClose(&a, closeWith{io.EOF})
	wantError(t, "Close", a.Close(), first)
	wantError(t, "Close again", a.Close(), nil)
}

func TestNilReleases(t *testing.T) {
	var a bump.Arena
	for _, f := range []func(){
		func() { a.Defer(nil) }, func() { bump.Autorelease(&a, 1, nil) }, func() { bump.AutoClose[io.Closer](&a, nil) },
	} {
		wantEqual(t, "panic", fmt.Sprint(panicOf(f)), "bump: the release is nil")
	}
	got := io.EOF
	_ = bump.Autorelease(&a, nil, func(err error) { got = err })
	a.Reset()
	wantEqual(t, "a nil object", got, nil)
}
