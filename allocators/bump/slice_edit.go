package bump

import "slices"

// TryReplace puts values in the place of the elements from i up to j. The values may be a part of s
// itself. After an error, which is one of Alloc's, s is as it was.
func (s *Slice[T]) TryReplace(i, j int, values ...T) error {
	items := s.live()
	i, j = s.index(i), s.index(j)
	gone := len(slices.Clip(items)[i:j])
	switch {
	case !s.shared && len(values)-gone <= cap(items)-len(items):
		s.items = slices.Replace(items, i, j, values...) // which allows for overlap
		return nil
	case s.arena == nil:
		return errNoArena
	}
	moved, err := TryConcat(s.arena, items[:i], values, items[j:])
	if err == nil {
		*s = moved
	}
	return err
}

// TryInsert is TryReplace of nothing, before element i.
func (s *Slice[T]) TryInsert(i int, values ...T) error { return s.TryReplace(i, i, values...) }

// TryAppend is TryInsert at the end.
func (s *Slice[T]) TryAppend(values ...T) error { return s.TryInsert(len(s.items), values...) }

// TryExtend is TryAppend of the elements of t, which may be s.
func (s *Slice[T]) TryExtend(t Slice[T]) error { return s.TryAppend(t.live()...) }

// Replace is TryReplace, and panics where that fails.
func (s *Slice[T]) Replace(i, j int, values ...T) { check(s.TryReplace(i, j, values...)) }

// Insert is TryInsert, and panics where that fails.
func (s *Slice[T]) Insert(i int, values ...T) { check(s.TryInsert(i, values...)) }

// Append is TryAppend, and panics where that fails.
func (s *Slice[T]) Append(values ...T) { check(s.TryAppend(values...)) }

// Extend is TryExtend, and panics where that fails.
func (s *Slice[T]) Extend(t Slice[T]) { check(s.TryExtend(t)) }

// Remove takes the first v out of s, and reports whether there was one. It needs memory only for
// the result of Sub, and panics if there is none.
func Remove[T comparable](s *Slice[T], v T) bool {
	i := Index(*s, v)
	if i < 0 {
		return false
	}
	s.Replace(i, i+1)
	return true
}
