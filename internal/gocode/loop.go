package gocode

import (
	"fmt"
	"iter"
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// What a kind needs to know of the for statements that Steps writes.

// roundVar counts the rounds of a for statement, as a uint64.
const roundVar = "round"

// A Series is a number that changes by the same amount in each round.
type Series struct {
	First  uint64
	Stride int64
}

// String returns it as a constant, or as an expression of type uint64.
func (s Series) String() string {
	switch s.Stride {
	case 0:
		return fmt.Sprint(s.First)
	case 1:
		return fmt.Sprintf("%d+%s", s.First, roundVar)
	}
	return fmt.Sprintf("%d%+d*%s", s.First, s.Stride, roundVar)
}

// InLoop reports whether the current step is in the body of a for statement.
func (w *Writer) InLoop() bool { return w.parts[w.at.part].Count > 1 }

// Name returns the name of the current step in each round.
func (w *Writer) Name() Series {
	m := w.parts[w.at.part].Steps[w.at.step]
	return Series{uint64(m.Step.Name), m.Stride}
}

// Totals returns for each step the sum of the amounts of all that are made before it.
func (w *Writer) Totals(amount func(script.Step) uint64) []Series {
	var totals []Series
	var total uint64
	for _, p := range w.parts {
		from, each := len(totals), uint64(0)
		for _, m := range p.Steps {
			totals = append(totals, Series{First: total + each})
			each += amount(m.Step)
		}
		for i := from; i < len(totals) && p.Count > 1; i++ {
			totals[i].Stride = int64(each)
		}
		total += each * p.Count
	}
	return totals
}

// Earlier yields the steps that are made before the current one is first, with the newest first.
func (w *Writer) Earlier() iter.Seq[machine.MadeStep] {
	return func(yield func(machine.MadeStep) bool) {
		for i, p := range slices.Backward(w.parts[:w.at.part+1]) {
			if i == w.at.part {
				p.Steps, p.Count = p.Steps[:w.at.step], 1
			}
			for round := p.Count; round > 0; round-- {
				for _, m := range slices.Backward(p.Steps) {
					if !yield(m.In(round - 1)) {
						return
					}
				}
			}
		}
	}
}

// HelperOutside is Helper for a value that is too dear to work out in each round. It needs InLoop.
func (w *Writer) HelperOutside(variable, value string) {
	w.statements = slices.Insert(w.statements, w.loopStart, statement{variables: []string{variable}, code: value, optional: true})
	w.loopStart++
}

// SeesDefinition reports whether the variables of the step that defined the current step's name are in scope.
func (w *Writer) SeesDefinition() bool {
	p := &w.parts[w.at.part]
	m := p.Steps[w.at.step]
	return p.definesBefore(w.at.step) || m.Stride == 0 && !w.definedInLoop(m.Step.Name)
}

// definesBefore reports whether an earlier step of the same round has defined the name of a step.
func (p *part) definesBefore(step int) bool {
	defines := defining(p.Steps[step].Step.Name)
	return slices.ContainsFunc(p.Steps[:step], func(m machine.MadeStep) bool { return defines(m.Step) })
}

func (w *Writer) definedInLoop(name script.Name) bool {
	for _, i := range w.loops {
		for _, m := range w.parts[i].Steps {
			if _, ok := w.parts[i].roundOf(m, name); ok && m.Step.Op.Role() == script.Defines {
				return true
			}
		}
	}
	return false
}
