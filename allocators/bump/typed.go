package bump

import (
	"reflect"
	"unsafe"
)

// New returns a pointer to a zero T in the arena. It panics with the error that TryNew returns.
func New[T any](a *Arena) *T { return must(TryNew[T](a)) }

// TryNew returns a pointer to a zero T in the arena, or an error as Alloc does.
func TryNew[T any](a *Arena) (*T, error) {
	s, err := TryMake[T](a, 1)
	if err != nil {
		return nil, err
	}
	return &s[0], nil
}

// Make returns count zero values in the arena. It panics with the error that TryMake returns.
func Make[T any](a *Arena, count int) []T { return must(TryMake[T](a, count)) }

// TryMake returns count zero values in the arena, with no capacity to spare, or an error as Alloc
// does.
func TryMake[T any](a *Arena, count int) ([]T, error) {
	size := typeOf[T]{}.size()
	if err := a.admit(count, size); err != nil {
		return nil, err
	}
	if size *= count; size == 0 {
		return make([]T, count), nil
	}
	p := poolOf[T](a)
	if p == nil {
		b, err := a.Alloc(size) // no type is aligned to more than a word
		return values[T](b), err
	}
	if size > p.room() && !a.grow(p, size) {
		return nil, a.refuse()
	}
	a.blocks++
	return values[T](p.take(size)), nil
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// An element is the type of which a pool's chunks are arrays.
type element interface {
	size() int
	newChunk(size int) []byte
	wipe(b []byte)
}

type typeOf[T any] struct{}

func (typeOf[T]) size() int {
	var v *T
	return int(unsafe.Sizeof(*v))
}

// newChunk returns an array of T as bytes. The collector goes by the type that memory was made
// with, whatever points at it, and nothing writes to the chunk but through [values].
func (t typeOf[T]) newChunk(size int) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(make([]T, size/t.size())))), size)
}

// wipe clears values and not bytes, so that a running collection sees the pointers go.
func (typeOf[T]) wipe(b []byte) { clear(values[T](b)) }

// values returns the Ts in b. That is sound for whole elements of a chunk of T, and for any bytes
// that start on a word if T has no pointers.
func values[T any](b []byte) []T {
	if len(b) == 0 {
		return nil // an empty stretch can point anywhere in its chunk
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&b[0])), len(b)/typeOf[T]{}.size())
}

// A route says where values of one type go: to their own pool, or if that is nil, among the bytes.
type route struct {
	elem element
	pool *pool
}

func poolOf[T any](a *Arena) *pool {
	for _, r := range a.routes {
		if _, ok := r.elem.(typeOf[T]); ok {
			return r.pool
		}
	}
	r := route{elem: typeOf[T]{}}
	if hasPointers(reflect.TypeFor[T]()) {
		r.pool = &pool{elem: r.elem}
		a.typed = append(a.typed, r.pool)
	}
	a.routes = append(a.routes, r)
	return r.pool
}

// hasPointers lists the kinds that have none, so that it errs on the safe side for any other.
func hasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Bool, reflect.Uintptr, reflect.Float32, reflect.Float64, reflect.Complex64, reflect.Complex128,
		reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64,
		reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return false
	case reflect.Array:
		return t.Len() > 0 && hasPointers(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if hasPointers(t.Field(i).Type) {
				return true
			}
		}
		return false
	}
	return true
}
