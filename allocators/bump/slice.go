package bump

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"

	"github.com/allocheck/allocheck/allocators"
)

const firstCapacity = 8

var (
	errFreedSlice = fmt.Errorf("bump: the Slice's memory has been freed by Reset, Rewind or Close: %w", allocators.ErrBadBlock)
	errNoArena    = fmt.Errorf("bump: the zero Slice has no arena to grow in: %w", allocators.ErrNoSpace)
)

// A Slice is a list that grows inside an arena, to capacities that are powers of two from 8.
// Copies of a Slice share their elements, as those of a []T do. The zero Slice is empty for good.
//
// A negative index counts from the end. An index out of range panics, in the Try forms too. So
// does any use of a Slice whose memory has been freed, which includes one that grew after a mark
// that has since been rewound to.
type Slice[T any] struct {
	items  []T
	arena  *Arena
	lease  lease
	shared bool // it is a part of another, so it must move before it is edited
}

// NewSlice returns a Slice that holds a copy of values. It panics where TryNewSlice fails.
func NewSlice[T any](a *Arena, values ...T) Slice[T] { return must(TryConcat(a, values)) }

// TryNewSlice is NewSlice, or an error as from Alloc.
func TryNewSlice[T any](a *Arena, values ...T) (Slice[T], error) { return TryConcat(a, values) }

// Concat returns a Slice that holds the parts one after another. A part is the View of a Slice, or
// some values as []T{x, y}. It panics where TryConcat fails.
func Concat[T any](a *Arena, parts ...[]T) Slice[T] { return must(TryConcat(a, parts...)) }

// TryConcat is Concat, or an error as from Alloc.
func TryConcat[T any](a *Arena, parts ...[]T) (Slice[T], error) {
	total := 0
	for _, part := range parts {
		if len(part) > MaxSize-total {
			return Slice[T]{}, fmt.Errorf("bump: a Slice of more than %d elements: %w", MaxSize, allocators.ErrSize)
		}
		total += len(part)
	}
	if total == 0 {
		return Slice[T]{arena: a}, nil
	}
	items, err := TryMake[T](a, 1<<bits.Len(uint(max(total, firstCapacity)-1)))
	if err != nil {
		return Slice[T]{}, err
	}
	items = items[:0]
	for _, part := range parts {
		items = append(items, part...)
	}
	return Slice[T]{items: items, arena: a, lease: a.lease()}, nil
}

// live returns the elements, with their spare capacity.
func (s *Slice[T]) live() []T {
	if s.items != nil && !s.arena.holds(s.lease) {
		panic(errFreedSlice)
	}
	return s.items
}

// index resolves a negative index.
func (s *Slice[T]) index(i int) int {
	if i < 0 {
		return i + len(s.items)
	}
	return i
}

// View returns the elements themselves, with no capacity to spare. It is good until s changes its
// length.
func (s Slice[T]) View() []T { return slices.Clip(s.live()) }

// Len returns the number of elements.
func (s Slice[T]) Len() int { return len(s.live()) }

// Cap returns the number of elements that s can hold before it moves.
func (s Slice[T]) Cap() int { return cap(s.live()) }

// At returns element i.
func (s Slice[T]) At(i int) T { return s.live()[s.index(i)] }

// Last returns the last element.
func (s Slice[T]) Last() T { return s.At(-1) }

// Set changes element i.
func (s Slice[T]) Set(i int, v T) { s.live()[s.index(i)] = v }

// Sub returns the elements from i up to j. The result shares them with s until it is edited other
// than by Set, and is good until s changes its length.
func (s Slice[T]) Sub(i, j int) Slice[T] {
	s.items, s.shared = slices.Clip(s.View()[s.index(i):s.index(j)]), true
	return s
}

// All yields the indices and elements, first to last.
func (s Slice[T]) All() iter.Seq2[int, T] { return slices.All(s.live()) }

// Backward yields the indices and elements, last to first.
func (s Slice[T]) Backward() iter.Seq2[int, T] { return slices.Backward(s.live()) }

// String prints s as fmt prints a []T.
func (s Slice[T]) String() string { return fmt.Sprint(s.live()) }

// Index returns the index of the first v in s, or -1.
func Index[T comparable](s Slice[T], v T) int { return slices.Index(s.live(), v) }

// Contains reports whether v is in s.
func Contains[T comparable](s Slice[T], v T) bool { return slices.Contains(s.live(), v) }

// Equal reports whether s and t hold the same elements in the same order.
func Equal[T comparable](s, t Slice[T]) bool { return slices.Equal(s.live(), t.live()) }
