package shrink

import (
	"slices"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/script"
)

// The passes for steps that only fill the target, of which there may be thousands.

// dropUnused drops every name that no step uses, up to the last step that uses one: "a = alloc 8, b = alloc 900,
// free a" becomes "a = alloc 8, free a". Such requests were often refused, and would be counted as taking room.
func (s *Shrinker) dropUnused() {
	used, last := s.lastUses(), 0
	for _, i := range used {
		last = max(last, i)
	}
	s.without(func(i int, step script.Step) bool {
		return i < last && step.Op.Role() == script.Defines && used[step.Name] == 0
	})
}

// lastUses returns the index of the last step that uses each name.
func (s *Shrinker) lastUses() map[script.Name]int {
	uses := map[script.Name]int{}
	for i, step := range s.steps() {
		if step.Op.Role() == script.Uses {
			uses[step.Name] = i
		}
	}
	return uses
}

// fillAtOnce drops the blocks that came and went before the target was full, and gives the room that is left
// to the first of the others: "capacity 256, a = alloc 8, b = alloc 2, free a, c = alloc 246" becomes
// "capacity 256, b = alloc 10, c = alloc 246". Their holes had wasted that room, so they could not just go.
func (s *Shrinker) fillAtOnce() {
	sizes, nearlyNone := len(sized(s.steps())), s.best.Script.Params[script.Capacity]/16
	for _, l := range s.layouts(sizes / 2) {
		peaks := s.peaks(l)
		for _, p := range peaks[:min(len(peaks), 1+sizes/16, 4)] {
			if s.Stop() || p.left <= nearlyNone && s.fillAt(p, l) {
				return
			}
		}
	}
}

func (s *Shrinker) fillAt(p peak, l layout) bool {
	c, uses := s.draft(), s.lastUses()
	var dropped, kept []int
	for _, i := range sized(c.Steps[:p.steps]) {
		if last := uses[c.Steps[i].Name]; last > 0 && last < p.steps && c.Steps[last].Op.NumArgs() == 0 {
			dropped = append(dropped, i)
		} else {
			kept = append(kept, i)
		}
	}
	if len(dropped) == 0 || len(kept) == 0 {
		return false
	}
	c.Steps[kept[0]].Args[0] = sat.Add(c.Steps[kept[0]].Args[0], p.left-p.left%l.granule)
	return s.tryWithout(c, dropped...)
}

// mergeMany makes one step of many of one Op, with the room of them all: "a = alloc 1, b = alloc 1,
// c = alloc 1" becomes "a = alloc 3", or "a = alloc 80" if each has a header of 16 and is rounded up to 16.
func (s *Shrinker) mergeMany() {
	const fewest = 3 // two are left to mergePairs
	for _, op := range s.ops() {
		if !hasSize(script.Step{Op: op}) || op.Role() == script.Uses || len(s.stepsOf(op)) < fewest {
			continue
		}
		for _, l := range s.layouts(len(s.stepsOf(op)) / 2) {
			if s.Stop() {
				return
			}
			// A sweep takes many tries, so a layout first has to work where it most likely will.
			all, run := s.stepsOf(op), s.longestRun(op)
			if s.merge(all[:max(len(all)-1, 0)], l) || s.merge(run, l) || s.merge(run[:len(run)/2], l) {
				s.sweep(func() int { return len(s.stepsOf(op)) }, func(lo, hi int) bool {
					return s.merge(s.stepsOf(op)[lo:hi], l)
				})
			}
		}
	}
}

// merge tries the first of some steps in the place of them all.
func (s *Shrinker) merge(steps []int, l layout) bool {
	if len(steps) < 2 {
		return false
	}
	c := s.draft()
	var room uint64
	for _, i := range steps {
		room = sat.Add(room, l.room(c.Steps[i].Args[0]))
	}
	c.Steps[steps[0]].Args[0] = room - l.header
	return s.tryWithout(c, steps[1:]...)
}

// stepsOf lists the steps of an Op, by index.
func (s *Shrinker) stepsOf(op script.Op) []int {
	return slices.DeleteFunc(sized(s.steps()), func(i int) bool { return s.steps()[i].Op != op })
}

// longestRun lists the most steps of an Op that stand together, and whose names are either all used later,
// or none of them.
func (s *Shrinker) longestRun(op script.Op) []int {
	uses := s.lastUses()
	used := func(i int) bool { return uses[s.steps()[i].Name] > 0 }
	var longest []int
	all, start := s.stepsOf(op), 0
	for n, i := range all {
		if n > 0 && (all[n-1] != i-1 || used(i) != used(i-1)) {
			start = n
		}
		if n+1-start > len(longest) {
			longest = all[start : n+1]
		}
	}
	return longest
}
