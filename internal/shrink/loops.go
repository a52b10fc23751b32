package shrink

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// The passes that put a script.Loop in the place of many steps, and take it out again. They may guess
// a count that is too high, since a run that fails in a loop says after how many rounds.

const (
	// loopWeight is how many steps are as easy to read as one loop.
	loopWeight = 24
	// longestFolded is the longest cycle that is looked for.
	longestFolded = 8
)

// length counts the steps of a script, and a loop as those that it stands for, up to loopWeight.
func length(s script.Script) int {
	n := len(s.Steps)
	for i := range s.Steps {
		if step := &s.Steps[i]; step.Op == script.Loop {
			n += int(min(step.Args[0]*min(step.Args[1], loopWeight), loopWeight))
		}
	}
	return n
}

func countLoops(s script.Script) (n int) {
	for i := range s.Steps {
		if s.Steps[i].Op == script.Loop {
			n++
		}
	}
	return n
}

// A stretch is some rounds of the same steps in a row.
type stretch struct{ from, period, rounds int }

func (x stretch) steps() int { return x.period * x.rounds }

// stretches lists those that are worth a loop, in order. It leaves the names to the predicate.
func stretches(steps []script.Step) []stretch {
	alike := func(a, b *script.Step) bool {
		return a.Op == b.Op && a.Args == b.Args && a.Label == b.Label && a.Op != script.Loop && a.Goroutine+b.Goroutine == 0
	}
	var all []stretch
	for from := 0; from < len(steps); {
		best := stretch{from, 1, 1}
		for period := 1; period <= longestFolded; period++ {
			end := from + period
			for end < len(steps) && alike(&steps[end], &steps[end-period]) {
				end++
			}
			if x := (stretch{from, period, (end - from) / period}); x.steps() > best.steps()+period {
				best = x
			}
		}
		if best.steps()-best.period <= loopWeight+1 {
			from++
			continue
		}
		all, from = append(all, best), from+best.steps()
	}
	return all
}

// foldStretches writes a cycle once: a thousand times "a = alloc 8, free a" becomes those two steps and
// "loop 2 999". It tries all stretches at once, since one may give back what another has made.
func (s *Shrinker) foldStretches() {
	all := stretches(s.steps())
	if len(all) == 0 || s.fold(all) {
		return
	}
	for i := len(all) - 1; i >= max(len(all)-8, 0); i-- {
		if s.fold(all[i:]) || s.fold(all[i:i+1]) {
			return
		}
	}
}

// fold also tries each with a few steps left out of the loop at its ends, where names may differ.
func (s *Shrinker) fold(all []stretch) bool {
	for _, margin := range [...]int{0, 1, 2} {
		steps, at := s.steps(), 0
		c := script.Script{Params: s.best.Script.Params}
		for _, x := range all {
			x.from, x.rounds = x.from+margin, x.rounds-2*margin
			c.Steps = append(append(c.Steps, steps[at:x.from+x.period]...), script.LoopOf(x.period, uint64(x.rounds-1)))
			at = x.from + x.steps()
		}
		if c.Steps = append(c.Steps, steps[at:]...); s.try(c) {
			return true
		}
	}
	return false
}

// foldCommonSteps is for a long script without order, in which only the number of steps may matter. It tries
// loops of its commonest steps: one alone, two by turns, and one after the other.
func (s *Shrinker) foldCommonSteps() {
	steps := s.steps()
	if len(steps) <= 2*loopWeight {
		return
	}
	common, count, last := commonSteps(steps), uint64(len(steps)), steps[len(steps)-1]
	loop := func(period int) script.Step { return script.LoopOf(period, count) }
	for _, first := range common {
		if first.Op.Role() == script.Uses {
			continue
		}
		drafts := [][]script.Step{{first, loop(1)}}
		for _, second := range common {
			drafts = append(drafts, []script.Step{first, second, loop(2)}, []script.Step{first, first, second, loop(2)},
				[]script.Step{first, loop(1), second, loop(1), first, loop(1)})
		}
		for _, draft := range drafts {
			if s.try(script.Script{Params: s.best.Script.Params, Steps: onLatestName(append(draft, last))}) {
				return
			}
		}
	}
}

// commonSteps returns the commonest step of each of the commonest ops.
func commonSteps(steps []script.Step) []script.Step {
	times, ofOp := map[script.Step]int{}, map[script.Op]int{}
	for _, step := range steps {
		step.Name = 0
		times[step]++
		ofOp[step.Op]++
	}
	var common []script.Step
	for _, step := range slices.SortedFunc(maps.Keys(times), func(a, b script.Step) int {
		return cmp.Or(ofOp[b.Op]-ofOp[a.Op], times[b]-times[a], cmp.Compare(a.Op, b.Op), slices.Compare(a.Args[:], b.Args[:]), cmp.Compare(a.Label, b.Label))
	}) {
		if len(common) < 3 && !slices.ContainsFunc(common, func(other script.Step) bool { return other.Op == step.Op }) {
			common = append(common, step)
		}
	}
	return common
}

// onLatestName names what the steps define, and has the others use the first of the latest definitions in a row.
func onLatestName(steps []script.Step) []script.Step {
	var defined, used script.Name
	for i := range steps {
		switch step := &steps[i]; step.Op.Role() {
		case script.Defines:
			if defined++; i == 0 || steps[i-1].Op.Role() != script.Defines {
				used = defined
			}
			step.Name = defined
		case script.Uses:
			step.Name = used
		}
	}
	return steps
}

// dropAroundLoops drops what comes after the last loop, and before the first cycle, but for a step or two. A try
// of a long loop is slow whether it fails or not, so these come before the cuts that are blind to it.
func (s *Shrinker) dropAroundLoops() {
	isLoop := func(step script.Step) bool { return step.Op == script.Loop }
	for kept := range 3 {
		at := slices.IndexFunc(s.steps(), isLoop)
		if at < 0 {
			return
		}
		cycle := at - len(script.CycleOf(s.steps(), at))
		if s.without(func(i int, _ script.Step) bool { return kept <= i && i < cycle }) {
			break
		}
	}
	for kept := range 3 {
		steps := s.steps()
		after := len(steps)
		for after > 0 && !isLoop(steps[after-1]) {
			after--
		}
		if after == 0 || s.without(func(i int, _ script.Step) bool { return after <= i && i < len(steps)-kept }) {
			return
		}
	}
}

// unrollLoops writes a short loop out: "a = alloc 8, loop 1 2" becomes three allocs.
func (s *Shrinker) unrollLoops() {
	for at := len(s.steps()) - 1; at >= 0; at = min(at, len(s.steps())) - 1 {
		if loop := s.steps()[at]; loop.Op == script.Loop && loop.Args[0]*min(loop.Args[1], loopWeight+1) <= loopWeight {
			_ = s.try(unrolled(s.draft(), at, false)) || s.try(unrolled(s.draft(), at, true))
		}
	}
}

// unrolled returns c without the loop at an index. With movesOn, the steps on names from before the cycle
// take the next ones, as they do in a loop if they give something back.
func unrolled(c script.Script, at int, movesOn bool) script.Script {
	c = c.Renumbered()
	cycle, fresh := script.CycleOf(c.Steps, at), script.Name(len(c.Steps))
	var order []script.Name
	for _, step := range c.Steps[:at] {
		if step.Op.Role() == script.Defines {
			order = append(order, step.Name)
		}
	}
	var rounds []script.Step
	var taken script.Name // how many of order
	for range c.Steps[at].Args[1] {
		renamed := map[script.Name]script.Name{}
		for _, step := range cycle {
			switch role := step.Op.Role(); {
			case role == script.Defines:
				fresh++
				renamed[step.Name], step.Name, order = fresh, fresh, append(order, fresh)
			case role == script.Uses && renamed[step.Name] != 0:
				step.Name = renamed[step.Name]
			case role == script.Uses && movesOn:
				taken = max(taken, step.Name) + 1
				step.Name = order[min(int(taken), len(order))-1]
			}
			rounds = append(rounds, step)
		}
	}
	c.Steps = slices.Replace(c.Steps, at, at+1, rounds...)
	return c
}
