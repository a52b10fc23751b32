package shrink

import (
	"math/bits"
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// The passes that make numbers smaller and steps plainer.

// lower looks for the least value that still fails. try runs the script with a value in place.
func (s *Shrinker) lower(value uint64, try func(uint64) bool) {
	for small := range min(value, 3) {
		if try(small) {
			return
		}
	}
	if s.FullEffort {
		return
	}
	// Failures are seldom monotonic in a number, but they gather around powers of two.
	for shift := 2; shift < bits.Len64(value) && !s.Stop(); shift++ {
		if power := uint64(1) << shift; power < value && try(power) {
			value = power
		} else if power+1 < value && try(power+1) {
			value = power + 1
		}
	}
	for cut := uint64(1) << bits.Len64(value/2) / 2; cut > 0 && !s.Stop(); cut /= 2 {
		for again := 0; again < 3 && value > cut && try(value-cut); again++ {
			value -= cut
		}
	}
}

// edited tries the script with edit applied to each step.
func (s *Shrinker) edited(edit func(i int, step *script.Step)) bool {
	c := s.draft()
	for i := range c.Steps {
		edit(i, &c.Steps[i])
	}
	return s.try(c)
}

// lowerTogether lowers the constructor's arguments, and numbers that may only move as one, such as
// the two equal sizes in "a = alloc 900, free a, b = alloc 900".
func (s *Shrinker) lowerTogether() {
	for _, op := range s.ops() {
		for arg := range op.NumArgs() {
			for _, ceiling := range []uint64{1, 16, 256} {
				s.edited(func(_ int, step *script.Step) {
					if step.Op == op {
						step.Args[arg] = min(step.Args[arg], ceiling)
					}
				})
			}
		}
	}
	for s.halve() {
	}
	for i := range s.best.Script.Params {
		s.lower(s.best.Script.Params[i], func(v uint64) bool {
			c := s.draft()
			c.Params[i] = max(v, s.Bounds[i].Min)
			return s.try(c)
		})
	}
	for _, value := range s.repeatedValues() {
		s.lower(value, func(v uint64) bool {
			ok := s.edited(func(_ int, step *script.Step) {
				if step.Args[0] == value && step.Op.NumArgs() > 0 {
					step.Args[0] = v
				}
			})
			if ok {
				value = v
			}
			return ok
		})
	}
}

// halve halves the capacity and every first argument at once.
func (s *Shrinker) halve() bool {
	c := s.draft()
	c.Params[script.Capacity] -= c.Params[script.Capacity] / 2
	for i := range c.Steps {
		c.Steps[i].Args[0] -= c.Steps[i].Args[0] / 2
	}
	return s.try(c)
}

// repeatedValues lists the largest few first arguments that stand in more than one step.
func (s *Shrinker) repeatedValues() []uint64 {
	seen := map[uint64]int{}
	var values []uint64
	for _, step := range s.steps() {
		if seen[step.Args[0]]++; seen[step.Args[0]] == 2 && step.Args[0] > 0 {
			values = append(values, step.Args[0])
		}
	}
	slices.Sort(values)
	return values[max(len(values)-16, 0):]
}

// lowerEach lowers every number on its own: "alloc 900" becomes "alloc 513" if 512 passes.
func (s *Shrinker) lowerEach() {
	for i := 0; i < len(s.steps()) && !s.Stop(); i++ {
		if len(s.steps()) > LongScript && i == 8 {
			i = len(s.steps()) - 8
		}
		for arg := 0; i < len(s.steps()) && arg < s.steps()[i].Op.NumArgs(); arg++ {
			op := s.steps()[i].Op
			s.lower(s.steps()[i].Args[arg], func(v uint64) bool {
				return s.edited(func(j int, step *script.Step) {
					if j == i && step.Op == op {
						step.Args[arg] = v
					}
				})
			})
		}
	}
}

// simplifyOps puts plainer steps in the place of others, all at once and then one by one:
// "aligned 8 64" becomes "alloc 8". Each is also tried after the next step, for which it may have been
// held back: "cancel-and b, c = acquire 1" becomes "c = acquire 1, cancel b".
func (s *Shrinker) simplifyOps() {
	for _, op := range s.ops() {
		if op.Info().Simpler == 0 {
			continue
		}
		simplified := func(only int) script.Script {
			c := s.draft()
			for i := range c.Steps {
				if step := &c.Steps[i]; step.Op == op && (only < 0 || i == only) {
					step.Op = op.Info().Simpler
					clear(step.Args[step.Op.NumArgs():])
				}
			}
			return c
		}
		s.try(simplified(-1))
		for i := range LongScript {
			if i >= len(s.steps()) || s.steps()[i].Op != op || s.try(simplified(i)) {
				continue
			}
			if c := simplified(i); i+1 < len(c.Steps) {
				c.Steps[i], c.Steps[i+1] = c.Steps[i+1], c.Steps[i]
				s.try(c)
			}
		}
	}
}
