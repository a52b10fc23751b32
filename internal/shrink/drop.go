package shrink

import (
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// The passes that take steps out.

// mostTriesPerWidth bounds the tries in a row that fail at one width of cut. Without it, a script
// that truly needs thousands of steps would use up the budget before its numbers were lowered.
const mostTriesPerWidth = 600

// without tries the script without the steps that drop reports.
func (s *Shrinker) without(drop func(i int, step script.Step) bool) bool {
	c := script.Script{Params: s.best.Script.Params, Steps: make([]script.Step, 0, len(s.steps()))}
	c.Steps = appendKept(c.Steps, s.steps(), drop)
	return len(c.Steps) < len(s.steps()) && s.try(c)
}

// appendKept appends the steps that drop does not report. Each loop keeps what is left of its cycle.
func appendKept(kept, steps []script.Step, drop func(i int, step script.Step) bool) []script.Step {
	for i, step := range steps {
		if drop(i, step) {
			continue
		}
		if step.Op == script.Loop {
			step.Args[0] = 0
			for j := i - len(script.CycleOf(steps, i)); j < i; j++ {
				if !drop(j, steps[j]) {
					step.Args[0]++
				}
			}
		}
		kept = append(kept, step)
	}
	return kept
}

// sweep calls cut with ever narrower stretches of 0 to count(), from the end backwards.
func (s *Shrinker) sweep(count func() int, cut func(lo, hi int) bool) {
	for width := count(); width > 0 && !s.Stop(); width = narrower(width) {
		misses, mostMisses := 0, max(min(mostTriesPerWidth, 200_000/(len(s.steps())+1)), 4)
		for hi := count(); hi > 0 && misses < mostMisses && !s.Stop(); hi = min(hi-width, count()) {
			if misses++; cut(max(hi-width, 0), hi) {
				misses = 0
			}
		}
	}
}

// narrower halves a width, but takes in every small one, since cycles have such periods.
func narrower(width int) int {
	if width <= 4 {
		return width - 1
	}
	return max(width/2, 4)
}

// dropStretches drops steps that stand together: first all, then halves, and in the end one by one.
func (s *Shrinker) dropStretches() {
	s.sweep(func() int { return len(s.steps()) }, func(lo, hi int) bool {
		return s.without(func(i int, _ script.Step) bool { return lo <= i && i < hi })
	})
}

// dropPeriodic takes the same step out of every round of a long cycle, as in "alloc, validate, free"
// a thousand times. Doing that round by round would take a slow try for each.
func (s *Shrinker) dropPeriodic() {
	const longestCycle = 8
	if len(s.steps()) > LongScript {
		s.dropOps()
	}
	for period := 2; period <= longestCycle; period++ {
		for phase := 0; phase < period && len(s.steps()) > LongScript; phase++ {
			last := len(s.best.Script.Steps) - 1
			if s.without(func(i int, _ script.Step) bool { return i%period == phase && i != last }) {
				period, phase = 2, -1
			}
		}
	}
}

// dropNames drops all the steps on some names, such as "b = alloc 8" and a later "free b".
func (s *Shrinker) dropNames() {
	s.sweep(func() int { return len(s.names()) }, func(lo, hi int) bool {
		dropped := s.names()[lo:hi]
		slices.Sort(dropped)
		return s.without(func(_ int, step script.Step) bool {
			_, found := slices.BinarySearch(dropped, step.Name)
			return found
		})
	})
}

func (s *Shrinker) names() []script.Name {
	var names []script.Name
	for _, step := range s.steps() {
		if step.Op.Role() == script.Defines {
			names = append(names, step.Name)
		}
	}
	return names
}

// dropOps drops every step of one Op, such as each "validate", but for the step that fails.
func (s *Shrinker) dropOps() {
	for _, op := range s.ops() {
		last := len(s.best.Script.Steps) - 1
		s.without(func(i int, step script.Step) bool { return step.Op == op && i != last })
	}
}

func (s *Shrinker) ops() []script.Op {
	var ops []script.Op
	for _, step := range s.steps() {
		if !slices.Contains(ops, step.Op) {
			ops = append(ops, step.Op)
		}
	}
	return ops
}

// keepLast tries the last few steps with the definitions that they need, fewest first: a script that
// ends in "free q" becomes "q = alloc 8, free q". It stops at its first gain, so it suits a failure
// that leaves a goroutine or costs a process each time it shows.
func (s *Shrinker) keepLast() {
	steps := s.steps()
	for keep := 1; keep < len(steps); keep += 1 + keep/4 {
		from := len(steps) - keep
		needed := map[script.Name]bool{}
		for _, step := range steps[from:] {
			needed[step.Name] = true
		}
		if s.without(func(i int, step script.Step) bool {
			return i < from && (step.Op.Role() != script.Defines || !needed[step.Name])
		}) {
			return
		}
	}
}
