package shrink

import (
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// The pass that makes one step of two, where neither can go alone.

// tryWithout tries an edited draft without the steps at some ascending indexes, and without those that use
// what they define.
func (s *Shrinker) tryWithout(c script.Script, dropped ...int) bool {
	isDropped := func(i int) bool {
		_, found := slices.BinarySearch(dropped, i)
		return found
	}
	undefined := map[script.Name]bool{}
	for _, i := range dropped {
		if i < len(c.Steps) && c.Steps[i].Op.Role() == script.Defines {
			undefined[c.Steps[i].Name] = true
		}
	}
	c.Steps = appendKept(make([]script.Step, 0, len(c.Steps)), c.Steps, func(i int, step script.Step) bool {
		return isDropped(i) || step.Op.Role() == script.Uses && undefined[step.Name]
	})
	return s.try(c)
}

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
		for k := j + 1; redirect && k < len(c.Steps); k++ {
			if c.Steps[k].Name == second.Name {
				c.Steps[k].Name = first.Name
			}
		}
		return s.tryWithout(c, j)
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
