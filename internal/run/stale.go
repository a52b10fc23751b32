package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// staleSteps collects the steps of a script that did nothing because the target's description has
// changed. Others do nothing in the ordinary way, such as the free of a block that was refused.
type staleSteps struct {
	lacking  []script.Step // one for each kind of step that the target does not offer
	excluded *script.Step
	refused  bool // a step was, so a later one may lack its block
}

// skipped takes in a step that did nothing.
func (x *staleSteps) skipped(s *script.Step, verbs []machine.Verb) {
	like := func(op script.Op, label string) bool { return op == s.Op && strings.EqualFold(label, s.Label) }
	switch {
	case !slices.ContainsFunc(verbs, func(v machine.Verb) bool { return like(v.Op, v.Label) }):
		if !slices.ContainsFunc(x.lacking, func(l script.Step) bool { return like(l.Op, l.Label) }) {
			x.lacking = append(x.lacking, *s)
		}
	case x.lacking == nil && x.excluded == nil && (!x.refused || s.Op.Role() != script.Uses): // later ones may only follow from it
		step := *s
		x.excluded = &step
	}
}

// describe puts them into words. t is the tally of the run.
func (x *staleSteps) describe(spec *machine.Spec, t *Tally) []string {
	var all []string
	for _, s := range x.lacking {
		// Teardown makes steps that are not on offer, such as close.
		if s.Label != "" || t.Steps[s.Op] == 0 {
			all = append(all, nameStep(spec, s.Op, s.Label)+", which the target lacks")
		}
	}
	if x.excluded != nil {
		all = append(all, fmt.Sprintf("the step %q, which the promises or the steps before it rule out", x.excluded))
	}
	return all
}
