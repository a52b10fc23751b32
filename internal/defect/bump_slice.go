package defect

import (
	"fmt"
	"iter"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/kinds/lists"
	"github.com/allocheck/allocheck/props"
)

// vectors is an arena of lists that double as they grow, and of copies with a deleter.
type vectors struct {
	self   vectorsMethods
	memory []int64
	used   int
}

type vectorsMethods interface {
	splice(items []int64, i, j int, values []int64) []int64
	set(o *ownedCopy, values []int64, deleter func([]int64))
}

func vectorsTarget(replace func(*vectors) vectorsMethods) props.Target {
	return wrapTarget(lists.New(func(capacity int) (lists.Arena, error) {
		a := &vectors{memory: make([]int64, capacity/8)}
		a.self = replace(a)
		return a, nil
	}))
}

func (a *vectors) Reset()                { a.used = 0 }
func (a *vectors) NewOwned() lists.Owned { return &ownedCopy{arena: a} }

func (a *vectors) NewSlice(values ...int64) (lists.Slice, error) {
	v := &vector{arena: a}
	return v, v.TryAppend(values...)
}

func (a *vectors) Concat(parts ...[]int64) (lists.Slice, error) {
	return a.NewSlice(slices.Concat(parts...)...)
}

// splice replaces items[i:j] where it lies, for which there is capacity.
func (a *vectors) splice(items []int64, i, j int, values []int64) []int64 {
	return shiftAndFill(items, i, j, slices.Clone(values))
}

func shiftAndFill(items []int64, i, j int, values []int64) []int64 {
	tail := items[j:]
	items = items[:i+len(values)+len(tail)]
	copy(items[i+len(values):], tail)
	copy(items[i:], values)
	return items
}

func (a *vectors) set(o *ownedCopy, values []int64, deleter func([]int64)) {
	values = slices.Clone(values)
	o.Release()
	o.values, o.deleter = values, deleter
}

type vector struct {
	arena *vectors
	items []int64
}

func (v *vector) index(i int) int {
	if i < 0 {
		return len(v.items) + i
	}
	return i
}

func (v *vector) TryReplace(i, j int, values ...int64) error {
	a, i, j := v.arena, v.index(i), v.index(j)
	length := len(v.items) - len(v.View()[i:j]) + len(values)
	if length > cap(v.items) {
		size := 8
		for size < length {
			size *= 2
		}
		if size > len(a.memory)-a.used {
			return allocators.ErrNoSpace
		}
		v.items = append(a.memory[a.used:][:0:size], v.items...)
		a.used += size
	}
	v.items = a.self.splice(v.items, i, j, values)
	return nil
}

func (v *vector) Remove(value int64) bool {
	i := v.Index(value)
	return i >= 0 && v.TryReplace(i, i+1) == nil
}

func (v *vector) Sub(i, j int) lists.Slice {
	return &vector{v.arena, slices.Clip(v.View()[v.index(i):v.index(j)])}
}

func (v *vector) TryInsert(i int, values ...int64) error { return v.TryReplace(i, i, values...) }
func (v *vector) TryAppend(values ...int64) error        { return v.TryInsert(v.Len(), values...) }
func (v *vector) TryExtend(other lists.Slice) error      { return v.TryAppend(other.View()...) }
func (v *vector) View() []int64                          { return slices.Clip(v.items) }
func (v *vector) Len() int                               { return len(v.items) }
func (v *vector) Cap() int                               { return cap(v.items) }
func (v *vector) At(i int) int64                         { return v.items[v.index(i)] }
func (v *vector) Last() int64                            { return v.At(-1) }
func (v *vector) Index(value int64) int                  { return slices.Index(v.items, value) }
func (v *vector) Contains(value int64) bool              { return v.Index(value) >= 0 }
func (v *vector) Equal(other lists.Slice) bool           { return slices.Equal(v.items, other.View()) }
func (v *vector) All() iter.Seq2[int, int64]             { return slices.All(v.items) }
func (v *vector) Backward() iter.Seq2[int, int64]        { return slices.Backward(v.items) }
func (v *vector) String() string                         { return fmt.Sprint(v.items) }

type ownedCopy struct {
	arena   *vectors
	values  []int64
	deleter func([]int64)
}

func (o *ownedCopy) Set(values []int64, deleter func([]int64)) { o.arena.self.set(o, values, deleter) }
func (o *ownedCopy) View() []int64                             { return o.values }

func (o *ownedCopy) Release() {
	if o.deleter != nil {
		o.deleter(o.values)
	}
	o.values, o.deleter = nil, nil
}
