// Package lists is the machine for the slices that grow inside a bump arena, and for a copy of one
// that outlives it. The model of a slice is a Go slice, built afresh at each change.
package lists

import (
	"iter"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// An Arena is the thing under test. Its methods, and those of what it makes, mean what those of
// package bump do.
type Arena interface {
	NewSlice(values ...int64) (Slice, error)
	Concat(parts ...[]int64) (Slice, error)
	NewOwned() Owned
	Reset()
}

// A Slice is a list in an Arena. Those that its methods take are of the same Arena.
type Slice interface {
	TryAppend(values ...int64) error
	TryExtend(other Slice) error
	TryInsert(i int, values ...int64) error
	TryReplace(i, j int, values ...int64) error
	Remove(v int64) bool

	View() []int64
	Len() int
	Cap() int
	At(i int) int64
	Last() int64
	Sub(i, j int) Slice
	Index(v int64) int
	Contains(v int64) bool
	Equal(other Slice) bool
	All() iter.Seq2[int, int64]
	Backward() iter.Seq2[int, int64]
	String() string
}

// An Owned is a copy with a deleter.
type Owned interface {
	Set(values []int64, deleter func([]int64))
	Release()
	View() []int64
}

type target func(capacity int) (Arena, error)

// New returns a target. An arena must hold exactly capacity bytes of elements, those that a slice
// has moved out of included.
func New(open func(capacity int) (Arena, error)) machine.Target { return target(open) }

const (
	counterSlices = iota
	counterGrown
	counterRefused
	counterOwnParts
	counterOutOfRange
	counterDeleted
	counterLongest
)

func (t target) Spec() (machine.Spec, error) {
	spec := machine.Spec{Counters: []machine.Counter{
		counterSlices:     {Name: "slices made"},
		counterGrown:      {Name: "times grown", Never: "growth"},
		counterRefused:    {Name: "times full", Never: "a refusal"},
		counterOwnParts:   {Name: "parts put into their own slice", Never: "a part of a slice put into itself"},
		counterOutOfRange: {Name: "indices out of range", Never: "an index out of range"},
		counterDeleted:    {Name: "deleters run", Never: "a deleter"},
		counterLongest:    {Name: "longest slice", Peak: true},
	}}
	spec.Params[script.Capacity] = script.Range{Min: 256, Max: 32 << 10, Step: 64}
	return spec, nil
}

func (t target) Open(env *machine.Env, p script.Params) (machine.Machine, error) {
	arena, err := t(int(p[script.Capacity]))
	if err != nil {
		return nil, err
	}
	size := int(p[script.Capacity] / 8)
	return &listMachine{env: env, arena: arena, size: size, room: size, ownedState: ownedState{owned: arena.NewOwned()}}, nil
}
