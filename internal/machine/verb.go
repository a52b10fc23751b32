package machine

import (
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// A Verb is a step that a machine offers to the engines, with what they need in order to draw it.
type Verb struct {
	Op     script.Op
	Label  string
	Flow   Flow
	Weight int // how common it is, where 100 is an everyday step

	Slow  bool // it takes as long as hundreds of steps, so few runs have it
	Final bool // most other steps make no sense after it
	Racy  bool // it runs goroutines against each other, so it shows a bug only in some tries
	Flaky bool // it nearly always repeats, but depends on the scheduler or the collector
	// Rare is for a slow step that many targets have and few need. A search makes it only in runs that are set
	// aside for it, an exhaustive check never does, and a pass does not miss it.
	Rare bool
	// Added is for a step that a release gave to descriptions that had not changed. No move of a fuzz input
	// chooses it, so that stored inputs keep their meaning.
	Added bool

	Max   Limits  // the largest ordinary value of each argument
	Small Samples // the values that an exhaustive check tries; with none for an argument it leaves the verb out
}

type (
	// Limits holds a number for each argument of a step.
	Limits = [script.MaxArgs]uint64
	// Samples holds some values for each argument of a step.
	Samples = [script.MaxArgs][]uint64
)

// Deterministic reports whether the step gives the same result whenever its script is run.
func (v *Verb) Deterministic() bool { return !v.Racy && !v.Flaky }

// CloneVerbs returns a copy that shares no memory with the machine.
func CloneVerbs(verbs []Verb) []Verb {
	verbs = slices.Clone(verbs)
	for i := range verbs {
		for j, small := range verbs[i].Small {
			verbs[i].Small[j] = slices.Clone(small)
		}
	}
	return verbs
}

// A Flow is the way in which a step moves its target, so that runs can aim at full and empty.
type Flow uint8

// The flows.
const (
	Keeps Flow = iota
	Fills
	Drains
	Clears
)
