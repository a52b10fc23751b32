package engine

import (
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// The passes that take steps out.

// mostTriesPerWidth bounds the tries in a row that fail at one width of cut. Without it, a script
// that truly needs thousands of steps would use up the budget before its numbers were lowered.
const mostTriesPerWidth = 600

// without tries the script without the steps that drop reports.
func (s *shrinker) without(drop func(i int, step script.Step) bool) bool {
	c := script.Script{Params: s.best.Script.Params, Steps: make([]script.Step, 0, len(s.steps()))}
	for i, step := range s.steps() {
		if !drop(i, step) {
			c.Steps = append(c.Steps, step)
		}
	}
	return len(c.Steps) < len(s.steps()) && s.attempt(c)
}

// sweep calls cut with ever narrower stretches of 0 to count(), from the end backwards.
func (s *shrinker) sweep(count func() int, cut func(lo, hi int) bool) {
	for width := count(); width > 0 && !s.spent(); width = narrower(width) {
		misses, patience := 0, max(min(mostTriesPerWidth, 200_000/(len(s.steps())+1)), 4)
		for hi := count(); hi > 0 && misses < patience && !s.spent(); hi = min(hi-width, count()) {
			if misses++; cut(max(hi-width, 0), hi) {
				misses = 0
			}
		}
	}
}

// narrower halves a width, but takes in every small one, since loops have such periods.
func narrower(width int) int {
	if width <= 4 {
		return width - 1
	}
	return max(width/2, 4)
}

// dropRuns drops stretches of steps.
func (s *shrinker) dropRuns() {
	s.sweep(func() int { return len(s.steps()) }, func(lo, hi int) bool {
		return s.without(func(i int, _ script.Step) bool { return lo <= i && i < hi })
	})
}

// dropPeriodic takes the same step out of every lap of a long loop. Doing that lap by lap would
// take a try for each, and tries of a long script are dear.
func (s *shrinker) dropPeriodic() {
	const longestLap = 8
	if len(s.steps()) > longScript {
		s.dropKinds()
	}
	for period := 2; period <= longestLap; period++ {
		for phase := 0; phase < period && len(s.steps()) > longScript; phase++ {
			last := len(s.best.Script.Steps) - 1
			if s.without(func(i int, _ script.Step) bool { return i%period == phase && i != last }) {
				period, phase = 2, -1
			}
		}
	}
}

// dropNames drops all the steps on some names.
func (s *shrinker) dropNames() {
	s.sweep(func() int { return len(s.names()) }, func(lo, hi int) bool {
		doomed := s.names()[lo:hi]
		slices.Sort(doomed)
		return s.without(func(_ int, step script.Step) bool {
			_, found := slices.BinarySearch(doomed, step.Name)
			return found
		})
	})
}

func (s *shrinker) names() []script.Name {
	var names []script.Name
	for _, step := range s.steps() {
		if step.Op.Role() == script.Defines {
			names = append(names, step.Name)
		}
	}
	return names
}

// dropKinds drops every step of one kind, but for the step that fails.
func (s *shrinker) dropKinds() {
	for _, op := range s.ops() {
		last := len(s.best.Script.Steps) - 1
		s.without(func(i int, step script.Step) bool { return step.Op == op && i != last })
	}
}

func (s *shrinker) ops() []script.Op {
	var ops []script.Op
	for _, step := range s.steps() {
		if !slices.Contains(ops, step.Op) {
			ops = append(ops, step.Op)
		}
	}
	return ops
}

// keepLast tries the last few steps with the definitions that they need, fewest first. It makes
// the most of a single failing try, which is what counts when each one leaks a goroutine.
func (s *shrinker) keepLast() {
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
