package run

import (
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Count is a named figure of a report.
type Count struct {
	Name string
	N    int64
}

// Reach is a Tally in words.
type Reach struct {
	Steps       []Count // by kind
	Counters    []Count
	Ignored     []Count // by rule
	Unexercised []string
}

// Reach names what the runs reached, and what they did not.
func (t *Tally) Reach(spec *machine.Spec, labels ...Label) Reach {
	var r Reach
	for i, n := range t.Steps {
		op := script.Op(i)
		switch labelled := slices.ContainsFunc(labels, func(l Label) bool { return l.Op == op }); {
		case labelled && op.Info().Generic: // counted by label
		case n > 0:
			r.Steps = append(r.Steps, Count{op.String(), n})
		case t.Offered[op] && !labelled:
			r.Unexercised = append(r.Unexercised, nameStep(spec, op, ""))
		}
	}
	for _, l := range labels {
		if l.N == 0 {
			r.Unexercised = append(r.Unexercised, nameStep(spec, l.Op, l.Name))
		} else if l.Op.Info().Generic {
			r.Steps = append(r.Steps, Count{l.Op.String() + " " + l.Name, l.N})
		}
	}
	for i, counter := range spec.Counters {
		if t.Counters[i] > 0 {
			r.Counters = append(r.Counters, Count{counter.Name, t.Counters[i]})
		} else if counter.Never != "" && (!counter.RunsFree || t.Choices == 0) && (counter.Needs == nil || slices.ContainsFunc(counter.Needs, t.offers)) {
			r.Unexercised = append(r.Unexercised, counter.Never)
		}
	}
	for _, rule := range machine.Rules() {
		if n := t.Ignored[rule.Index()]; n > 0 {
			r.Ignored = append(r.Ignored, Count{string(rule), n})
		}
	}
	return r
}

func (t *Tally) offers(op script.Op) bool { return t.Offered[op] }

// nameStep names a kind of step as the user knows it.
func nameStep(spec *machine.Spec, op script.Op, label string) string {
	switch {
	case label != "":
		return fmt.Sprintf("the %s %q", op, label)
	case spec.Fields[op] != "":
		return fmt.Sprintf("%s: the step %s", spec.Fields[op], op)
	}
	return "the step " + op.String()
}

// ByName returns counts as a map.
func ByName(counts []Count) map[string]int64 {
	m := make(map[string]int64, len(counts))
	for _, c := range counts {
		m[c.Name] = c.N
	}
	return m
}
