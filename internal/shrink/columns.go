package shrink

import (
	"iter"
	"maps"
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// The pass for generic steps. Any of their numbers may be a size or a key, and only trying tells which
// belong together.

// A column is one argument of all the steps with one label. The zero column is the capacity.
type column struct {
	op    script.Op
	label string
	arg   int
}

// mostColumns is how many columns are tried in every combination.
const mostColumns = 6

// lowerColumns lowers columns that may only move as one, such as the keys, or the capacity and the size,
// in "capacity 90, command put 5 90, command get 5".
func (s *Shrinker) lowerColumns() {
	if !slices.ContainsFunc(s.steps(), func(step script.Step) bool { return step.Op.Info().Generic }) {
		return
	}
	for _, c := range s.columns(everyValue) {
		s.lowerCeiling(c)
	}
	s.lowerEqual()
	for group := range groups(s.columns(everyValue)) {
		for s.editColumns(group, func(n uint64) uint64 { return n - n/2 }) {
		}
		if len(group) > 1 {
			s.lowerAlike(group)
		}
		s.swapSmall(group)
	}
}

// lowerCeiling lowers a column in one try for each value, however long the script is.
func (s *Shrinker) lowerCeiling(c column) {
	var top uint64
	for at, n := range numbers(&s.best.Script) {
		if at == c {
			top = max(top, *n)
		}
	}
	s.lower(top, func(v uint64) bool {
		return s.editColumns([]column{c}, func(n uint64) uint64 { return min(n, v) })
	})
}

// lowerEqual lowers each of the largest few values wherever it stands in a group of columns.
func (s *Shrinker) lowerEqual() {
	seen := map[uint64]int{}
	for _, n := range numbers(&s.best.Script) {
		seen[*n]++
	}
	maps.DeleteFunc(seen, func(_ uint64, times int) bool { return times < 2 })
	values := slices.Sorted(maps.Keys(seen))
	for _, value := range values[max(len(values)-16, 0):] {
		for group := range groups(s.columns(func(n uint64) bool { return n == value })) {
			now := value
			s.lower(value, func(v uint64) bool {
				ok := s.editColumns(group, func(n uint64) uint64 {
					if n == now {
						return v
					}
					return n
				})
				if ok {
					now = v
				}
				return ok
			})
		}
	}
}

// lowerAlike takes the same from every number of a group that has that much, which keeps their differences.
func (s *Shrinker) lowerAlike(group []column) {
	for cut := uint64(1) << 12; cut > 0; cut /= 2 {
		s.editColumns(group, func(n uint64) uint64 {
			if n > cut {
				return n - cut
			}
			return n
		})
	}
}

// swapSmall exchanges neighbouring small values, so that keys come in order: "0, 2, 1" becomes "0, 1, 2".
func (s *Shrinker) swapSmall(group []column) {
	for low := range uint64(7) {
		s.editColumns(group, func(n uint64) uint64 {
			if n == low || n == low+1 {
				return 2*low + 1 - n
			}
			return n
		})
	}
}

// editColumns tries the script with edit applied to each number of a group, if that changes any.
func (s *Shrinker) editColumns(group []column, edit func(uint64) uint64) bool {
	if s.Stop() {
		return false
	}
	c, changed := s.draft(), false
	for at, n := range numbers(&c) {
		if v := edit(*n); v != *n && slices.Contains(group, at) {
			*n, changed = v, true
		}
	}
	return changed && s.try(c)
}

func everyValue(uint64) bool { return true }

// columns lists those that hold a wanted value.
func (s *Shrinker) columns(wanted func(uint64) bool) []column {
	var all []column
	for at, n := range numbers(&s.best.Script) {
		if wanted(*n) && !slices.Contains(all, at) {
			all = append(all, at)
		}
	}
	return all
}

// numbers yields the capacity and each number of a generic step, with its column.
func numbers(c *script.Script) iter.Seq2[column, *uint64] {
	return func(yield func(column, *uint64) bool) {
		if !yield(column{}, &c.Params[script.Capacity]) {
			return
		}
		for i := range c.Steps {
			step := &c.Steps[i]
			for arg := range step.Op.NumArgs() {
				if step.Op.Info().Generic && !yield(column{step.Op, step.Label, arg}, &step.Args[arg]) {
					return
				}
			}
		}
	}
}

// groups yields every combination of a few columns, beginning with all of them. Of more than
// mostColumns, it yields all, and all but each one.
func groups(columns []column) iter.Seq[[]column] {
	return func(yield func([]column) bool) {
		if len(columns) > mostColumns {
			for i, more := 0, yield(columns); more && i < len(columns); i++ {
				more = yield(slices.Delete(slices.Clone(columns), i, i+1))
			}
			return
		}
		for set := 1<<len(columns) - 1; set > 0; set-- {
			var group []column
			for i, c := range columns {
				if set>>i&1 == 1 {
					group = append(group, c)
				}
			}
			if !yield(group) {
				return
			}
		}
	}
}
