package shrink

import (
	"slices"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/script"
)

// The passes that drop a step, and change other numbers to make up for it.

// hasFewSizes bounds the passes that make dozens of tries for each step. mergeMany is for more sizes.
func (s *Shrinker) hasFewSizes() bool {
	return len(s.steps()) <= LongScript/4 && len(sized(s.steps())) <= 12 && !s.Stop()
}

// dropWithCapacity drops a step together with the room that it filled: without "a = alloc 64",
// "capacity 320" becomes "capacity 256".
func (s *Shrinker) dropWithCapacity() {
	for i := min(len(s.steps()), LongScript/4) - 1; i >= 0; i-- {
		if i >= len(s.steps()) || s.spareCapacity() == 0 {
			continue
		}
		c := s.draft()
		room := max(c.Steps[i].Args[0], s.Bounds[script.Capacity].Step, 1)
		c.Params[script.Capacity] -= min(room, s.spareCapacity())
		s.tryWithout(c, i)
	}
}

// dropWithSizes drops a step and gives its room to some of the largest sizes: "a = alloc 100, b = alloc 20,
// free b, c = alloc 30" becomes "b = alloc 120, free b, c = alloc 130". It also tries another step with
// the dropped size in the place of its own, and the capacity with less room.
func (s *Shrinker) dropWithSizes() {
	for s.hasFewSizes() && slices.ContainsFunc(sized(s.steps()), s.dropWithSize) {
		continue
	}
}

func (s *Shrinker) dropWithSize(dropped int) bool {
	size := s.steps()[dropped].Args[0]
	others := slices.DeleteFunc(largest(s.steps(), 5), func(i int) bool { return i == dropped })
	with := func(set []int, edit func(size uint64) uint64) bool {
		c := s.draft()
		for _, i := range set {
			c.Steps[i].Args[0] = edit(c.Steps[i].Args[0])
		}
		return s.tryWithout(c, dropped)
	}
	for _, i := range others {
		if with([]int{i}, func(uint64) uint64 { return size }) {
			return true
		}
	}
	for _, l := range s.layouts(4) {
		room := l.room(size)
		for _, set := range subsets(others) {
			if with(set, func(own uint64) uint64 { return sat.Add(own, room) }) {
				return true
			}
		}
		if c := s.draft(); room <= s.spareCapacity() {
			if c.Params[script.Capacity] -= room; s.tryWithout(c, dropped) {
				return true
			}
		}
	}
	return false
}

// dropWithHoles drops a step that ends a block, and does without the hole that it left. The next request
// goes to the block's own place, so "a = alloc 8, b = alloc 1, free a, c = alloc 4" becomes "c = alloc 4,
// b = alloc 1". Or the last request loses that room, or asks for all that there is without the block.
func (s *Shrinker) dropWithHoles() {
	for end := len(s.steps()) - 1; end >= 0 && s.hasFewSizes(); end-- {
		if end < len(s.steps()) && s.steps()[end].Op.Role() == script.Uses {
			s.dropWithHole(end)
		}
	}
}

func (s *Shrinker) dropWithHole(end int) bool {
	steps := s.steps()
	block := slices.IndexFunc(steps, func(step script.Step) bool { return step.Name == steps[end].Name })
	later := slices.DeleteFunc(sized(steps), func(i int) bool { return i <= end || steps[i].Op.Role() != script.Defines })
	if len(later) == 0 || !hasSize(steps[block]) {
		return false
	}
	next, last, size := later[0], later[len(later)-1], steps[block].Args[0]
	for _, moved := range []uint64{steps[next].Args[0], size} {
		c := s.draft()
		c.Steps[block], c.Steps[next] = steps[next], steps[block]
		c.Steps[block].Args[0] = moved
		if s.tryWithout(c, end, next) {
			return true
		}
	}
	asking := func(size uint64, dropped int) bool {
		c := s.draft()
		c.Steps[last].Args[0] = size
		return size > 0 && s.tryWithout(c, dropped)
	}
	return slices.ContainsFunc(s.layouts(8), func(l layout) bool {
		return asking(sat.Sub(steps[last].Args[0], l.room(size)), end) ||
			asking(sat.Sub(s.best.Script.Params[script.Capacity], l.header), block)
	})
}

// dropWithRounds drops a name and doubles the rounds, for a failure that counts calls: "a = alloc 1,
// b = alloc 1, free a, free b, repeat 4 100" becomes "a = alloc 1, free a, repeat 4 200".
func (s *Shrinker) dropWithRounds() {
	for i := min(len(s.steps()), LongScript/4) - 1; i >= 0; i-- {
		if i >= len(s.steps()) || s.steps()[i].Op.Role() != script.Defines {
			continue
		}
		c, doubled := s.draft(), false
		for j, step := range c.Steps {
			for k, arg := range step.Op.Info().Args {
				// More effort would only make a race slower, and let it fail by luck.
				if arg.Kind == script.Rounds && arg.Effort == 0 {
					c.Steps[j].Args[k], doubled = sat.Mul(step.Args[k], 2), true
				}
			}
		}
		if !doubled {
			return
		}
		s.tryWithout(c, i)
	}
}
