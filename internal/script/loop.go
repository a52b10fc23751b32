package script

import (
	"math"
	"slices"
)

// The steps that the runner makes itself, on a target of any kind.
const (
	// Loop makes a cycle of the STEPS steps before it, and goes round it COUNT more times.
	Loop Op = 250 + iota
	// Teardown stands for a teardown that gives back what a Loop has made, for which a script has no
	// names. It ends the script: a step after it only shows where that teardown failed.
	Teardown
)

// LongestCycle is the most steps that a Loop reaches back. It never reaches past another.
const LongestCycle = 64

func init() {
	Define(map[Op]OpInfo{
		Loop:     {Word: "loop", Args: []Arg{{Name: "STEPS", Kind: Count}, {Name: "COUNT", Kind: Rounds}}},
		Teardown: {Word: "teardown"},
	})
}

// LoopOf returns the Loop of a cycle of so many steps.
func LoopOf(steps int, count uint64) Step {
	return Step{Op: Loop, Args: [MaxArgs]uint64{uint64(steps), count}}
}

// CycleOf returns the steps that the Loop at index i goes round.
func CycleOf(steps []Step, i int) []Step {
	from := i
	for from > 0 && uint64(i-from) < min(steps[i].Args[0], LongestCycle) && steps[from-1].Op != Loop {
		from--
	}
	return steps[from:i]
}

// HasLoop reports whether a step of s is a Loop.
func (s Script) HasLoop() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Op == Loop })
}

// Length returns the most steps that s makes, counting every round of its loops.
func (s Script) Length() int {
	n := uint64(0)
	for i := range s.Steps {
		if n++; s.Steps[i].Op == Loop {
			n += uint64(len(CycleOf(s.Steps, i)))*min(s.Steps[i].Args[1], math.MaxInt32) - 1
		}
	}
	return int(min(n, math.MaxInt32))
}
