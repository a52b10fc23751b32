package gocode

import (
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// A variable of a for statement ends with its round. What is used after that goes through a slice, in
// which its index is the number of its name.

const keptVar = "kept"

// Keep writes that slice if the steps need it, and reports whether they do. variable gives the variable
// that a name's steps assign and read. newSlice is a format for an expression, with a %d for the length.
func (w *Writer) Keep(variable func(script.Name) string, newSlice string) bool {
	w.findLoops()
	for _, w.at = range w.places {
		p := &w.parts[w.at.part]
		m := p.Steps[w.at.step]
		if m.Step.Op.Role() != script.Uses || w.SeesDefinition() {
			continue
		}
		for round := uint64(0); round < p.Count && (round == 0 || m.Stride != 0); round++ {
			name := int(m.In(round).Step.Name)
			w.kept = append(w.kept, make([]bool, max(name+1-len(w.kept), 0))...)
			w.kept[name] = true
		}
	}
	if len(w.kept) == 0 {
		return false
	}
	// A step stores in each of its rounds, though only some may be read.
	length := len(w.kept)
	for _, w.at = range w.places {
		if p := &w.parts[w.at.part]; w.Kept() {
			m := p.Steps[w.at.step]
			length = max(length, int(m.Step.Name)+1, int(m.In(p.Count-1).Step.Name)+1)
		}
	}
	w.variable = variable
	w.Helper(keptVar, fmt.Sprintf(newSlice, length))
	return true
}

func (w *Writer) findLoops() {
	w.loops = nil
	for i, p := range w.parts {
		if p.Count > 1 {
			w.loops = append(w.loops, i)
		}
	}
}

// Kept reports whether the current step's variable goes through the slice.
func (w *Writer) Kept() bool {
	p := &w.parts[w.at.part]
	m := p.Steps[w.at.step]
	for round := uint64(0); round < p.Count && (round == 0 || m.Stride != 0); round++ {
		if name := int(m.In(round).Step.Name); name < len(w.kept) && w.kept[name] {
			return true
		}
	}
	return false
}

// withKept calls write for the current step, with its variable read from the slice before and stored after.
func (w *Writer) withKept(write func() bool) bool {
	if len(w.kept) == 0 || !w.Kept() {
		return write()
	}
	p := &w.parts[w.at.part]
	s := p.Steps[w.at.step].Step
	variable, element := w.variable(s.Name), fmt.Sprintf("%s[%v]", keptVar, w.Name())
	if s.Op.Role() == script.Uses && !p.definesBefore(w.at.step) {
		w.Helper(variable, element)
	}
	from, start := len(w.statements), w.loopStart
	more := write()
	from += w.loopStart - start // for each HelperOutside
	if slices.ContainsFunc(w.statements[from:], func(s statement) bool { return slices.Contains(s.variables, variable) }) {
		w.Line("%s = %s", element, variable)
	}
	return more
}
