package generate

import (
	"iter"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// Alphabet lists the steps of an exhaustive check: each verb with every combination of its small
// values, and without a name.
func Alphabet(verbs []machine.Verb) []script.Step {
	var all []script.Step
	for _, v := range verbs {
		steps := []script.Step{{Op: v.Op, Label: v.Label}}
		for i := range v.Op.NumArgs() {
			var longer []script.Step
			for _, step := range steps {
				for _, step.Args[i] = range v.Small[i] {
					longer = append(longer, step)
				}
			}
			steps = longer
		}
		all = append(all, steps...)
	}
	return all
}

// WithNames yields each step with each name that it may have, where named is the highest so far.
func WithNames(steps []script.Step, named script.Name) iter.Seq[script.Step] {
	return func(yield func(script.Step) bool) {
		for _, step := range steps {
			first, last := script.Name(0), script.Name(0)
			switch step.Op.Role() {
			case script.Defines:
				first, last = named+1, named+1
			case script.Uses:
				first, last = 1, named
			}
			for step.Name = first; step.Name <= last; step.Name++ {
				if !yield(step) {
					return
				}
			}
		}
	}
}
