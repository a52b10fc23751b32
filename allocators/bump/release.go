package bump

import "io"

// A release is a call that the arena has still to make. It is not a closure, which would be a Go allocation.
type release struct {
	releaser releaser
	object   any // of the type that releaser takes
}

type releaser interface{ release(a *Arena, object any) }

type (
	releaseFunc[T any] func(T)
	closer             struct{}
)

func (f releaseFunc[T]) release(_ *Arena, object any) {
	v, _ := object.(T) // it fails only for a nil interface, which is then the zero T
	f(v)
}

func (closer) release(a *Arena, object any) {
	if err := object.(io.Closer).Close(); a.closeErr == nil {
		a.closeErr = err
	}
}

// Autorelease hands v to the arena, and returns it as a borrowed reference. The arena calls
// release(v) exactly once: at Reset, at Close, or at a rewind to an earlier mark.
//
// Releases run newest first, and before any block is freed. They may use the arena. If one panics
// the rest still run and the blocks are freed, and then the panic goes on, as with defer.
//
// Autorelease panics, and v is still the caller's, if the arena is closed or release is nil. A v
// that is not a pointer is copied to the Go heap.
func Autorelease[T any](a *Arena, v T, release func(T)) T {
	a.addRelease(releaseFunc[T](release), v, release != nil)
	return v
}

// AutoClose is Autorelease for an object that is released by closing it. Reset has no way to
// return an error, so the first is kept for [Arena.Close].
func AutoClose[T io.Closer](a *Arena, v T) T {
	a.addRelease(closer{}, v, io.Closer(v) != nil)
	return v
}

// Defer is Autorelease for a function.
func (a *Arena) Defer(f func()) {
	a.addRelease(releaseFunc[func()](func(f func()) { f() }), f, f != nil)
}

func (a *Arena) addRelease(r releaser, object any, callable bool) {
	switch {
	case a.closed:
		panic(errClosed)
	case !callable:
		panic("bump: the release is nil")
	}
	a.releases = append(a.releases, release{r, object})
}

// releaseDownTo runs releases until keep are left. Each is forgotten before it runs, so that
// neither a panic nor a nested Reset can run it again.
func (a *Arena) releaseDownTo(keep int) {
	defer func() {
		if len(a.releases) > keep { // one has panicked
			a.releaseDownTo(keep)
		}
	}()
	for len(a.releases) > keep {
		last := len(a.releases) - 1
		r := a.releases[last]
		a.releases[last] = release{}
		a.releases = a.releases[:last]
		r.releaser.release(a, r.object)
	}
}
