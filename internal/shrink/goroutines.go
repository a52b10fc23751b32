package shrink

import (
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// leaveGroups makes steps that overlap others come before or after them, so that "1: push, 1: pop, 2: pop"
// becomes "push, 1: pop, 2: pop". It also has one goroutine take over the steps of the next.
func (s *Shrinker) leaveGroups() {
	if countOverlapping(s.best.Script) == 0 || s.edited(func(_ int, step *script.Step) { step.Goroutine = 0 }) {
		return
	}
	for goroutine := uint8(script.MaxGoroutines); goroutine > 0; goroutine-- {
		s.edited(func(_ int, step *script.Step) {
			if step.Goroutine > goroutine {
				step.Goroutine--
			}
		})
	}
	s.edited(func(_ int, step *script.Step) { step.Goroutine -= min(step.Goroutine, 1) })
	for i := range len(s.steps()) {
		if i < len(s.steps()) && s.steps()[i].Goroutine != 0 && !s.moveOut(i, -1) {
			s.moveOut(i, 1)
		}
	}
}

// moveOut tries step i just outside its group, in a direction.
func (s *Shrinker) moveOut(i, direction int) bool {
	c := s.draft()
	step, to := c.Steps[i], i
	for next := to + direction; next >= 0 && next < len(c.Steps) && c.Steps[next].Goroutine != 0; next += direction {
		to = next
	}
	step.Goroutine = 0
	c.Steps = slices.Insert(slices.Delete(c.Steps, i, i+1), to, step)
	return s.try(c)
}

// countOverlapping counts the steps that have a goroutine, those with a higher one for more.
func countOverlapping(s script.Script) (n int) {
	for _, step := range s.Steps {
		n += int(step.Goroutine)
	}
	return n
}
