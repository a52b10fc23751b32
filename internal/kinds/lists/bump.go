package lists

import (
	"github.com/allocheck/allocheck/allocators/bump"
	"github.com/allocheck/allocheck/internal/machine"
)

// Bump returns the target for package bump's Slice and Owned.
func Bump() machine.Target {
	return New(func(capacity int) (Arena, error) {
		a, err := bump.NewArena(bump.Buffer(make([]byte, capacity)))
		return bumpArena{a}, err
	})
}

type bumpArena struct{ *bump.Arena }

func (a bumpArena) NewSlice(values ...int64) (Slice, error) {
	s, err := bump.TryNewSlice(a.Arena, values...)
	return &bumpSlice{s}, err
}

func (a bumpArena) Concat(parts ...[]int64) (Slice, error) {
	s, err := bump.TryConcat(a.Arena, parts...)
	return &bumpSlice{s}, err
}

func (bumpArena) NewOwned() Owned { return new(bump.Owned[int64]) }

type bumpSlice struct{ bump.Slice[int64] }

func (s *bumpSlice) TryExtend(t Slice) error { return s.Slice.TryExtend(t.(*bumpSlice).Slice) }
func (s *bumpSlice) Remove(v int64) bool     { return bump.Remove(&s.Slice, v) }
func (s *bumpSlice) Sub(i, j int) Slice      { return &bumpSlice{s.Slice.Sub(i, j)} }
func (s *bumpSlice) Index(v int64) int       { return bump.Index(s.Slice, v) }
func (s *bumpSlice) Contains(v int64) bool   { return bump.Contains(s.Slice, v) }
func (s *bumpSlice) Equal(t Slice) bool      { return bump.Equal(s.Slice, t.(*bumpSlice).Slice) }
