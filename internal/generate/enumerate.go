package generate

import (
	"cmp"
	"iter"
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// Alphabet lists the steps of an exhaustive check: each verb with every combination of its small
// values, and without a name.
func Alphabet(verbs []machine.Verb) []script.Step {
	var all []script.Step
	for _, v := range verbs {
		if v.Rare {
			continue
		}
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

// MostEnumeratedGoroutines is the most goroutines in an enumerated script.
const MostEnumeratedGoroutines = 3

// InGoroutines yields each step in each goroutine that may follow some steps. A script is then steps in
// order, one group whose goroutines stand one after another, and more steps in order.
func InGoroutines(steps iter.Seq[script.Step], before []script.Step, isLast bool) iter.Seq[script.Step] {
	var last uint8
	if len(before) > 0 {
		last = before[len(before)-1].Goroutine
	}
	next := []uint8{0, 1}
	switch {
	case last == 0 && slices.ContainsFunc(before, func(s script.Step) bool { return s.Goroutine != 0 }):
		next = next[:1]
	case last == 1:
		next = []uint8{1, 2}
	case last > 1:
		next = slices.Compact([]uint8{0, last, min(last+1, MostEnumeratedGoroutines)})
	}
	return func(yield func(script.Step) bool) {
		for step := range steps {
			for _, step.Goroutine = range next {
				switch whole := append(slices.Clip(before), step); {
				case isLast && step.Goroutine == 1: // it would overlap nothing
				case (isLast || step.Goroutine == 0) && !isCanonical(whole):
				case !yield(step):
					return
				}
			}
		}
	}
}

// isCanonical reports false for a script that differs from another only in how its goroutines are numbered.
func isCanonical(steps []script.Step) bool {
	var own [MostEnumeratedGoroutines + 1][]script.Step
	for _, s := range steps {
		if defined := machine.Group(steps).Definition(s.Name); defined != nil && s.Goroutine != 0 && defined.Goroutine != 0 && defined.Goroutine != s.Goroutine {
			return true // a name must be defined above its use
		}
		own[s.Goroutine] = append(own[s.Goroutine], s)
	}
	return slices.IsSortedFunc(slices.DeleteFunc(own[1:], func(steps []script.Step) bool { return steps == nil }), func(a, b []script.Step) int {
		return slices.CompareFunc(a, b, func(x, y script.Step) int {
			return cmp.Or(cmp.Compare(x.Op, y.Op), slices.Compare(x.Args[:], y.Args[:]))
		})
	})
}
