// Package internal_test tries the zero value of every exported type. It stands apart from package allocators, or
// whoever imports that would get gpu/cuda's requirements when they tidy.
package internal_test

import (
	"context"
	"errors"
	"io"
	"reflect"
	"slices"
	"testing"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bestfit"
	"github.com/allocheck/allocheck/allocators/bump"
	"github.com/allocheck/allocheck/allocators/pool"
	"github.com/allocheck/allocheck/allocators/queue"
	"github.com/allocheck/allocheck/allocators/queue/ring"
	"github.com/allocheck/allocheck/allocators/treap"
	"github.com/allocheck/allocheck/allocators/zerocopy"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/cuda"
	"github.com/allocheck/allocheck/gpu/mock"
)

// argument makes a value of a type: with n = 0 the least that is valid, and otherwise an ordinary one.
func argument(t *testing.T, typ reflect.Type, n int) reflect.Value {
	stream, _ := mock.New().NewStream()
	ended, end := context.WithCancel(t.Context()) // so that a call that would wait for ever fails the test
	end()
	v := reflect.New(typ).Elem()
	switch {
	case v.CanInt():
		v.SetInt(int64(n))
	case v.CanUint():
		v.SetUint(uint64(n))
	case typ.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(typ, n, n))
	case typ.Kind() == reflect.Func:
		v.Set(reflect.MakeFunc(typ, func([]reflect.Value) (results []reflect.Value) {
			for i := range typ.NumOut() {
				results = append(results, reflect.Zero(typ.Out(i)))
			}
			return results
		}))
	case typ.Kind() == reflect.Interface:
		for _, candidate := range []reflect.Value{reflect.ValueOf(ended), reflect.ValueOf(stream), reflect.ValueOf(io.Discard)} {
			if candidate.Type().Implements(typ) {
				v.Set(candidate)
			}
		}
	}
	return v
}

// call calls a method, and any iterator that it returns. It returns the method's error.
func call(t *testing.T, method reflect.Value, n int) (hasError bool, err error) {
	var args []reflect.Value
	for i := range method.Type().NumIn() {
		args = append(args, argument(t, method.Type().In(i), n))
	}
	call := method.Call
	if method.Type().IsVariadic() {
		call = method.CallSlice
	}
	for _, result := range call(args) {
		if result.Kind() == reflect.Func {
			result.Call([]reflect.Value{argument(t, result.Type().In(0), n)})
		} else if result.Type() == reflect.TypeFor[error]() {
			err, _ = result.Interface().(error)
			hasError = true
		}
	}
	return hasError, err
}

func TestNoZeroValuePanics(t *testing.T) {
	mayPass := []string{"Close", "Validate", "Dump", "Err"}
	for _, c := range []struct {
		typ    reflect.Type
		unmade bool     // it needs its constructor, so a request must be refused
		panics []string // methods that are documented to panic, as on an index out of range
	}{
		{typ: reflect.TypeFor[treap.Heap](), unmade: true},
		{typ: reflect.TypeFor[bestfit.Allocator](), unmade: true},
		{typ: reflect.TypeFor[pool.Pool](), unmade: true},
		{typ: reflect.TypeFor[queue.Queue](), unmade: true},
		{typ: reflect.TypeFor[queue.Lease](), unmade: true},
		{typ: reflect.TypeFor[ring.Ring[int]](), unmade: true},
		{typ: reflect.TypeFor[zerocopy.Table](), unmade: true},
		{typ: reflect.TypeFor[mock.Device](), unmade: true},
		{typ: reflect.TypeFor[cuda.Device](), unmade: true},
		{typ: reflect.TypeFor[allocators.Stats]()},
		{typ: reflect.TypeFor[bestfit.Block]()},
		{typ: reflect.TypeFor[bump.Arena](), panics: []string{"Defer"}},
		{typ: reflect.TypeFor[bump.Owned[int]]()},
		{typ: reflect.TypeFor[bump.Slice[int]](), panics: []string{"At", "Last", "Set", "Sub", "Append", "Insert", "Replace", "TryInsert", "TryReplace"}},
		{typ: reflect.TypeFor[pool.Block]()},
		{typ: reflect.TypeFor[queue.Batch]()},
		{typ: reflect.TypeFor[gpu.Pinned](), panics: []string{"Slice"}},
		{typ: reflect.TypeFor[gpu.Ptr]()},
		{typ: reflect.TypeFor[cuda.Error]()},
		{typ: reflect.TypeFor[mock.Call]()},
		{typ: reflect.TypeFor[mock.Finding]()},
		{typ: reflect.TypeFor[mock.Kind]()},
		{typ: reflect.TypeFor[mock.Run]()},
	} {
		typ := reflect.PointerTo(c.typ)
		// Each pair of methods is called on a fresh value.
		for i := range typ.NumMethod() {
			if slices.Contains(c.panics, typ.Method(i).Name) {
				continue
			}
			t.Run(c.typ.String()+"."+typ.Method(i).Name, func(t *testing.T) {
				defer func() {
					if cause := recover(); cause != nil {
						t.Error("panic:", cause)
					}
				}()
				for j := range typ.NumMethod() {
					name := typ.Method(j).Name
					if slices.Contains(c.panics, name) {
						continue
					}
					for _, n := range []int{0, 8} {
						v := reflect.New(c.typ)
						_, _ = call(t, v.Method(i), n)
						hasError, err := call(t, v.Method(j), n)
						if c.unmade && n > 0 && hasError && !slices.Contains(mayPass, name) && (err == nil || errors.Is(err, context.Canceled)) {
							t.Errorf("then %s returns %v", name, err)
						}
					}
				}
			})
		}
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestTheZeroOptionIsAnError(t *testing.T) {
	d := mock.New(nil) // which has no error to return
	for i, err := range []error{
		errOf(treap.New(make([]byte, 256), nil)), errOf(bestfit.New(256, nil)), errOf(bump.NewArena(bump.Option{})),
		errOf(pool.New(d, nil)), errOf(queue.New(d, 1, []int{1}, nil)),
	} {
		if !errors.Is(err, allocators.ErrOption) {
			t.Errorf("constructor %d returns %v", i, err)
		}
	}
}
