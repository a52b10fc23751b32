package shrink

import (
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// The passes that get past a script from which no single step can go.

// mergePairs makes one step of two: "a = alloc 8, realloc a 40" becomes "a = alloc 40", and
// "a = alloc 8, b = alloc 8" becomes "a = alloc 16".
func (s *Shrinker) mergePairs() {
	const reach = 6 // how far apart two steps may stand
	if len(s.steps()) > 4*LongScript {
		return
	}
	for i, misses := 0, 0; i < len(s.steps()) && !s.Stop() && (misses < 24 || len(s.steps()) <= LongScript); i++ {
		misses++
		for j := i + 1; j < len(s.steps()) && (j <= i+1 || j <= i+reach && len(s.steps()) <= LongScript); j++ {
			if s.mergePair(i, j) {
				j, misses = i, 0
			}
		}
	}
}

// mergePair tries step i in the place of both i and j.
func (s *Shrinker) mergePair(i, j int) bool {
	first, second := s.steps()[i], s.steps()[j]
	with := func(value uint64, redirect bool) bool {
		c := s.draft()
		c.Steps[i].Args[0] = value
		c.Steps = slices.Delete(c.Steps, j, j+1)
		for k := j; redirect && k < len(c.Steps); k++ {
			if c.Steps[k].Name == second.Name {
				c.Steps[k].Name = first.Name
			}
		}
		return s.try(c)
	}
	a, b := first.Args[0], second.Args[0]
	switch {
	case first.Op.NumArgs() == 0 || second.Op.NumArgs() == 0:
		return s.without(func(k int, _ script.Step) bool { return k == i || k == j })
	case first.Name == second.Name && first.Name != 0:
		return with(b, false)
	case first.Op.Role() != second.Op.Role():
		return false
	}
	// Two things take a little more room than their sum, for headers and rounding.
	for _, slack := range []uint64{0, 8, 16, 32, 64} {
		if with(a+b+slack, false) || first.Op.Role() == script.Defines && with(a+b+slack, true) {
			return true
		}
	}
	return false
}

// dropWithCapacity drops a step together with the room that it filled: without "a = alloc 64",
// "capacity 320" becomes "capacity 256".
func (s *Shrinker) dropWithCapacity() {
	span := s.Bounds[script.Capacity]
	for i := min(len(s.steps()), LongScript/4) - 1; i >= 0; i-- {
		c := s.draft()
		if i >= len(c.Steps) || c.Params[script.Capacity] == span.Min {
			continue
		}
		room := max(c.Steps[i].Args[0], span.Step, 1)
		c.Params[script.Capacity] -= min(room, c.Params[script.Capacity]-span.Min)
		c.Steps = slices.Delete(c.Steps, i, i+1)
		s.try(c)
	}
}
