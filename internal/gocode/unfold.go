package gocode

import (
	"errors"
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A kind never sees a script.Loop or a script.Teardown. It is given the steps that they stand for, with
// those that repeat given once, as the body of a for statement.

// A part is a single step, or the body of a for statement.
type part struct {
	machine.Stretch
	note string
}

var (
	errUnrecorded = errors.New("the run left no record of the calls that its loop or teardown made")
	errIrregular  = errors.New("the calls of its loop or teardown repeat too little to be written as a for statement")
)

// unfold returns the parts of a script.
func unfold(s script.Script, v *machine.Violation, p *machine.Picture) ([]part, error) {
	var parts []part
	var named script.Name
	for _, step := range s.Steps {
		named = max(named, step.Name)
	}
	for i, step := range s.Steps {
		if step.Op != script.Loop && step.Op != script.Teardown {
			if name, ok := p.Reached[i]; ok {
				step.Name = name
			}
			parts = append(parts, single(machine.MadeStep{Step: step, Outcome: outcomeOf(p, i)}))
			if i < len(p.Notes) {
				parts[len(parts)-1].note = script.Comment(p.Notes[i])
			}
			continue
		}
		fold, recorded := p.Folds[i]
		if !recorded {
			if fold, recorded = inferFold(s.Steps, i, p, &named); !recorded || !definesAll(s, v.Names) {
				return nil, errUnrecorded
			}
		}
		if fold.Irregular {
			return nil, errIrregular
		}
		for _, stretch := range fold.Stretches {
			parts = append(parts, rounds(stretch, 0, stretch.Count)...)
		}
	}
	return parts, nil
}

func outcomeOf(p *machine.Picture, i int) machine.Outcome {
	if i < len(p.Outcomes) {
		return p.Outcomes[i]
	}
	return machine.Skipped
}

func definesAll(s script.Script, names []script.Name) bool {
	return !slices.ContainsFunc(names, func(name script.Name) bool { return name != 0 && !slices.ContainsFunc(s.Steps, defining(name)) })
}

func defining(name script.Name) func(script.Step) bool {
	return func(s script.Step) bool { return s.Name == name && s.Op.Role() == script.Defines }
}

// inferFold is for a crash, which leaves only the script. That tells what a loop has done if its cycle
// uses nothing older. The rounds take the names after named.
func inferFold(steps []script.Step, at int, p *machine.Picture, named *script.Name) (machine.Fold, bool) {
	if steps[at].Op == script.Teardown {
		return machine.Fold{}, false
	}
	cycle, names := script.CycleOf(steps, at), map[script.Name]script.Name{}
	stretch := machine.Stretch{Count: steps[at].Args[1]}
	for i, s := range cycle {
		if s.Op.Role() == script.Defines {
			names[s.Name] = *named + 1 + script.Name(len(names))
		}
		if s.Name = names[s.Name]; s.Name == 0 && s.Op.Role() == script.Uses {
			return machine.Fold{}, false
		}
		stretch.Steps = append(stretch.Steps, machine.MadeStep{Step: s, Outcome: outcomeOf(p, at-len(cycle)+i)})
	}
	for i, m := range stretch.Steps {
		if m.Step.Name != 0 {
			stretch.Steps[i].Stride = int64(len(names))
		}
	}
	if len(names) > 0 && stretch.Count > script.MaxSteps {
		return machine.Fold{}, false // no run has so many names
	}
	*named += script.Name(uint64(len(names)) * stretch.Count)
	return machine.Fold{Stretches: []machine.Stretch{stretch}}, true
}

func single(m machine.MadeStep) part {
	return part{Stretch: machine.Stretch{Steps: []machine.MadeStep{m}, Count: 1}}
}

// rounds returns the parts for the rounds [from, to) of a stretch.
func rounds(s machine.Stretch, from, to uint64) []part {
	if from >= to || len(s.Steps) == 0 {
		return nil
	}
	var singles []part
	body := machine.Stretch{Count: to - from}
	strides, ambiguous := map[script.Name]int64{}, false
	for _, m := range s.Steps {
		first := m.In(from)
		singles = append(singles, single(first))
		stride, seen := strides[first.Step.Name]
		ambiguous = ambiguous || seen && stride != m.Stride // one variable would stand for two things
		first.Stride, strides[first.Step.Name] = m.Stride, m.Stride
		body.Steps = append(body.Steps, first)
	}
	if ambiguous || body.Count == 1 {
		return append(singles, rounds(s, from+1, to)...)
	}
	return []part{{Stretch: body}}
}

// roundOf returns the round in which a step of a body has a name. One whose name never changes has none.
func (p *part) roundOf(m machine.MadeStep, name script.Name) (uint64, bool) {
	distance := int64(name) - int64(m.Step.Name)
	if m.Stride == 0 || distance%m.Stride != 0 {
		return 0, false
	}
	return uint64(distance / m.Stride), uint64(distance/m.Stride) < p.Count
}

// unroll takes one round of a part out of its for statement.
func (w *Writer) unroll(i int, round uint64) {
	if s := w.parts[i].Stretch; s.Count > 1 {
		w.parts = slices.Replace(w.parts, i, i+1, slices.Concat(rounds(s, 0, round), rounds(s, round, round+1), rounds(s, round+1, s.Count))...)
	}
}

// unrollBlamed gives variables of their own to all that the final condition can speak of: the last
// step, and the names at fault.
func (w *Writer) unrollBlamed() {
	if len(w.parts) == 0 {
		return
	}
	w.unroll(len(w.parts)-1, w.parts[len(w.parts)-1].Count-1)
	for _, name := range append(slices.Clone(w.Violation.Names), w.parts[len(w.parts)-1].Steps[0].Step.Name) {
		for i, round, ok := w.findRound(name); ok; i, round, ok = w.findRound(name) {
			w.unroll(i, round)
		}
	}
}

// findRound returns the first for statement with a step that has a name in one round only, and that round.
func (w *Writer) findRound(name script.Name) (i int, round uint64, ok bool) {
	for i, p := range w.parts {
		for _, m := range p.Steps {
			if round, ok := p.roundOf(m, name); ok {
				return i, round, true
			}
		}
	}
	return 0, 0, false
}

// A place is where a step of Writer.Script lies among the parts.
type place struct{ part, step int }

// list sets the steps of w.Script from the parts.
func (w *Writer) list() {
	w.Script.Steps, w.places = nil, nil
	for i, p := range w.parts {
		for j, m := range p.Steps {
			w.Script.Steps, w.places = append(w.Script.Steps, m.Step), append(w.places, place{i, j})
		}
	}
}

// SingleOut returns the index of a step that matches, with so many more being made after it, or -1. It
// takes that step out of any for statement, so it must come before all else that is asked about steps.
func (w *Writer) SingleOut(matches func(script.Op) bool, later uint64) int {
	left := later
	for i := len(w.parts) - 1; i >= 0; i-- {
		p := w.parts[i]
		var found []int
		for j, m := range p.Steps {
			if matches(m.Step.Op) {
				found = append(found, j)
			}
		}
		switch each := uint64(len(found)); {
		case left >= each*p.Count:
			left -= each * p.Count
		case p.Count == 1:
			return slices.Index(w.places, place{i, found[0]})
		default:
			w.unroll(i, p.Count-1-left/each)
			w.list()
			return w.SingleOut(matches, later)
		}
	}
	return -1
}
