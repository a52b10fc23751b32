package shrink

import (
	"math/bits"
	"slices"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/script"
)

// The passes that change several sizes at once, or the capacity with them, for a failure that depends on
// their sum, difference or ratio.

// shift looks for the largest amount, up to most, by which edit can change a copy of the script. It gives up
// after three tries if none fails.
func (s *Shrinker) shift(most uint64, edit func(c *script.Script, amount uint64)) bool {
	if most == 0 {
		return false
	}
	from := s.draft()
	try := func(amount uint64) bool {
		if amount == 0 || amount > most {
			return false
		}
		c := from.Clone()
		edit(&c, amount)
		return s.try(c)
	}
	// Only a multiple of the target's granule leaves the rounding of each size as it was.
	const usualGranule = 16
	step := max(s.Bounds[script.Capacity].Step, 1)
	if most -= most % step; try(most) {
		return true
	}
	unit := step
	if step == 1 && most >= usualGranule {
		unit = usualGranule
	}
	var done uint64
	if half := most / unit / 2 * unit; try(half) {
		done = half
	} else if try(unit) {
		done = unit
	} else {
		return false
	}
	for more := step << bits.Len64((most-done)/step/2); more >= step && !s.Stop(); more /= 2 {
		if try(sat.Add(done, more)) {
			done += more
		}
	}
	return true
}

// spare returns how much each of some sizes can lose and stay above 0.
func (s *Shrinker) spare(set []int) uint64 {
	least := s.steps()[set[0]].Args[0]
	for _, i := range set {
		least = min(least, s.steps()[i].Args[0])
	}
	return sat.Sub(least, 1)
}

// spareCapacity returns how much the capacity can lose.
func (s *Shrinker) spareCapacity() uint64 {
	return sat.Sub(s.best.Script.Params[script.Capacity], s.Bounds[script.Capacity].Min)
}

// eachSet calls try with each set of steps. A gain may move the steps, so it then lists the sets anew.
func (s *Shrinker) eachSet(sets func() [][]int, try func(set []int) bool) {
	// A script that gains only a little each time must not keep the other passes waiting.
	const mostGains = 8
	for range mostGains {
		if s.Stop() || !slices.ContainsFunc(sets(), try) {
			return
		}
	}
}

// shiftCapacity takes the same amount from the capacity and from some of the largest sizes, or the offsets:
// "capacity 900, a = alloc 890, b = alloc 20" becomes "capacity 256, a = alloc 246, b = alloc 20".
func (s *Shrinker) shiftCapacity() {
	s.shiftCapacityAndOffsets()
	s.eachSet(func() [][]int { return subsets(largest(s.steps(), 4)) }, func(set []int) bool {
		return s.shift(min(s.spareCapacity(), s.spare(set)), func(c *script.Script, amount uint64) {
			c.Params[script.Capacity] -= amount
			for _, i := range set {
				c.Steps[i].Args[0] -= amount
			}
		})
	})
}

// shiftCapacityAndOffsets keeps the offsets, or only those in the upper half, as far from the end as they were.
func (s *Shrinker) shiftCapacityAndOffsets() {
	for _, from := range []uint64{0, s.best.Script.Params[script.Capacity] / 2} {
		most, found := s.spareCapacity(), false
		for _, step := range s.steps() {
			eachOffset(&step, func(offset *uint64) {
				if *offset >= from {
					most, found = min(most, *offset), true
				}
			})
		}
		if !found {
			return
		}
		s.shift(most, func(c *script.Script, amount uint64) {
			c.Params[script.Capacity] -= amount
			for i := range c.Steps {
				eachOffset(&c.Steps[i], func(offset *uint64) {
					if *offset >= from {
						*offset -= amount
					}
				})
			}
		})
	}
}

// scaleCapacity lowers the capacity and the sizes in proportion, rounded down and then up: "capacity 900,
// a = alloc 600" becomes "capacity 300, a = alloc 200". Small sizes, which often stand for no share of
// the capacity, are also tried as they are.
func (s *Shrinker) scaleCapacity() {
	from, span := s.draft(), s.Bounds[script.Capacity]
	was := from.Params[script.Capacity]
	if len(sized(from.Steps)) == 0 {
		return
	}
	scale := func(capacity, least, up uint64) bool {
		c := from.Clone()
		c.Params[script.Capacity] = capacity
		for _, i := range sized(c.Steps) {
			if size := &c.Steps[i].Args[0]; *size > least && *size <= was {
				high, low := bits.Mul64(*size, capacity)
				share, _ := bits.Div64(high, low, was)
				*size = max(share+up, 1)
			}
		}
		return s.try(c)
	}
	for _, capacity := range []uint64{span.Min, span.Clamp(was / 16), span.Clamp(was / 2)} {
		if capacity < was && (scale(capacity, 0, 0) || scale(capacity, 1, 1) || scale(capacity, was/16, 0)) {
			return
		}
	}
}

// shiftSizes takes an amount from one size, and gives it to a later one or takes it from that too:
// "a = alloc 100, b = alloc 156" becomes "a = alloc 1, b = alloc 255". A request of about the same size
// may have to fit the hole of the first, and is also tried with it.
func (s *Shrinker) shiftSizes() {
	const aboutTheSame = 64
	pairs := func() [][]int {
		return slices.DeleteFunc(subsets(largest(s.steps(), 5)), func(set []int) bool { return len(set) != 2 })
	}
	s.eachSet(pairs, func(pair []int) bool {
		steps := s.steps()
		size := steps[pair[0]].Args[0]
		alike := slices.DeleteFunc(largest(steps, 5), func(i int) bool {
			return i < pair[0] || i == pair[1] || max(size, steps[i].Args[0])-min(size, steps[i].Args[0]) > aboutTheSame
		})
		return s.move(alike, pair[1:]) || s.move(pair[:1], pair[1:]) || s.move(pair, nil)
	})
}

// move takes the same amount from some sizes, and gives it to others.
func (s *Shrinker) move(from, to []int) bool {
	return s.shift(s.spare(from), func(c *script.Script, amount uint64) {
		for _, i := range from {
			c.Steps[i].Args[0] -= amount
		}
		for _, i := range to {
			c.Steps[i].Args[0] = sat.Add(c.Steps[i].Args[0], amount)
		}
	})
}
