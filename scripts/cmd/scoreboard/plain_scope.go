package main

import (
	"slices"

	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/props"
)

// An omission is a check or a kind of call that the plain test lacks. No seed lets it find a defect
// that needs one, so such a defect says nothing about its search, and is left out of the comparison.
// A defect that only needs a large size or a long script is compared.
type omission struct {
	what  string // completes "The plain test never"
	hides func(d defect.Defect) bool
}

// omissions are in the order of the table. A defect is listed under the first that hides it.
var omissions = []omission{
	{"overlaps calls", func(d defect.Defect) bool { return d.Racy }},
	{"waits, cancels, or calls a closed queue", func(d defect.Defect) bool {
		return onlyBreaks(d, props.RuleWakeup, props.RuleCancel, props.RuleClosed) ||
			named(d, "queue-cancel-takes-item", "queue-push-no-recheck", "queue-woken-means-closed")
	}},
	{"pushes a large value", func(d defect.Defect) bool { return named(d, "queue-loses-high-bits") }},
	{"names a range", func(d defect.Defect) bool {
		return named(d, "port-counted-twice", "port-past-the-end", "port-left-unmarked", "port-only-a-hint")
	}},
	{"reallocates to a new alignment", func(d defect.Defect) bool { return named(d, "grow-keeps-old-alignment") }},
	{"reads the footprint", func(d defect.Defect) bool { return onlyBreaks(d, props.RuleLeak) }},
	{"looks at the error of a refusal", func(d defect.Defect) bool { return named(d, "port-error-unwrapped") }},
	{"judges the choice of hole", func(d defect.Defect) bool {
		// bin-rounded-up loses no memory, so the largest block is always granted again.
		return onlyBreaks(d, props.RuleFit) || named(d, "bin-rounded-up")
	}},
	{"looks at a slice's capacity", func(d defect.Defect) bool { return named(d, "capacity-unclipped") }},
	{"sums the live sizes", func(d defect.Defect) bool { return named(d, "limit-overrun") }},
	{"checks recovery after Reset", func(d defect.Defect) bool { return named(d, "later-chunks-unused") }},
	{"calls an action of Ranges", func(d defect.Defect) bool { return named(d, "compact-when-full", "port-cursor-outside") }},
	{"closes what promises to recover", func(d defect.Defect) bool { return named(d, "spare-slot-lost") }},
}

func named(d defect.Defect, names ...string) bool { return slices.Contains(names, d.Name) }

func onlyBreaks(d defect.Defect, rules ...props.Rule) bool {
	return len(d.Rules) == 1 && slices.Contains(rules, d.Rules[0])
}

// hiddenBy returns the omission that hides a defect from the plain test, or "".
func hiddenBy(d defect.Defect) string {
	if d.Fatal || plainTest(d) == nil {
		return ""
	}
	for _, o := range omissions {
		if o.hides(d) {
			return o.what
		}
	}
	return ""
}
