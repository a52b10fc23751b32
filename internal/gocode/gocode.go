// Package gocode writes a failure as Go statements, for a reader who has never heard of allocheck.
//
// The statements call a function named open, as the description does, and then the fields of what it
// returned. They panic for as long as the bug is there. They are written from the script and the
// violation alone, since a crash leaves nothing else, and a picture only adds comments and detail. The
// exception is a loop or a teardown that gives back older things: only the picture knows which.
package gocode

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Target is a machine.Target whose failures can be written as Go. The kinds that users describe are.
type Target interface {
	// WriteCode calls w.Open, and then writes each of w.Steps.
	WriteCode(w *Writer)
}

// mostSteps is about what the compiler accepts in one function.
const mostSteps = 100_000

// Of returns the statements for a script that ends in a violation, or "" if t is no Target.
func Of(t machine.Target, s script.Script, v *machine.Violation, p *machine.Picture) string {
	target, ok := t.(Target)
	switch {
	case !ok:
		return ""
	case len(s.Steps) > mostSteps:
		return fmt.Sprintf("// The script has %d steps, which is too many for one Go function.\n", len(s.Steps))
	}
	parts, err := unfold(s, v, p)
	w := &Writer{Script: s, Violation: v, Shown: v.Shown, picture: p, parts: parts}
	if err == nil {
		w.unrollBlamed()
		w.list()
		target.WriteCode(w)
		err = w.err
	}
	if err != nil {
		return fmt.Sprintf("// There is no code for this script: %v.\n", err)
	}
	if w.Shown != "" {
		w.Line("%s", PanicIf(w.Shown, v.String()))
	}
	return w.text()
}

// A Writer collects statements. It leaves out the variables and helpers that nothing reads, which Go
// would reject, and names the packages to import.
type Writer struct {
	// Script has no loop and no teardown, but the steps that they stand for.
	Script    script.Script
	Violation *machine.Violation
	// Shown is the condition for the panic that ends the statements. It starts as that of the violation.
	Shown string

	picture      *machine.Picture
	statements   []statement
	declarations []string
	note         string // for the next statement
	err          error  // why there can be no code

	parts     []part
	places    []place // by step
	at        place   // of the current step
	loops     []int   // the parts that are for statements
	loopStart int     // the index in statements of the last of those
	kept      []bool  // by name: see Keep
	variable  func(script.Name) string
}

// A statement assigns code to its variables, if it has any.
type statement struct {
	variables []string
	code      string
	note      string
	optional  bool   // it has no effect, so it goes if nothing reads its variable
	rounds    uint64 // if set, it begins a for statement of so many
	endsLoop  bool
}

// Open writes the call of open with the script's capacity.
func (w *Writer) Open(variable string) {
	w.OpenWith(variable, fmt.Sprint(w.Script.Params[script.Capacity]))
}

// OpenWith writes the call of open with any argument.
func (w *Writer) OpenWith(variable, argument string) {
	w.Assign(variable+", err", "open(%s)", argument)
	w.Line("if err != nil {\n\tpanic(err)\n}")
}

// Steps yields the script's steps. What happened at each becomes a comment on its first statement. Steps
// that repeat are yielded once, and their statements become the body of a for statement.
func (w *Writer) Steps() iter.Seq2[int, script.Step] {
	return func(yield func(int, script.Step) bool) {
		defer func() { w.note = "" }()
		w.findLoops()
		for i, step := range w.Script.Steps {
			w.at = w.places[i]
			p := &w.parts[w.at.part]
			if w.note = p.note; p.Count > 1 && w.at.step == 0 {
				w.loopStart = len(w.statements)
				w.statements = append(w.statements, statement{rounds: p.Count})
			}
			if !w.withKept(func() bool { return yield(i, step) }) {
				return
			}
			if p.Count > 1 && w.at.step == len(p.Steps)-1 {
				w.statements = append(w.statements, statement{code: "}", endsLoop: true})
			}
		}
	}
}

// Outcome returns what became of step i, or machine.Skipped if that is not known.
func (w *Writer) Outcome(i int) machine.Outcome {
	return w.parts[w.places[i].part].Steps[w.places[i].step].Outcome
}

// Refuse has a comment that gives the reason written in place of any statements.
func (w *Writer) Refuse(reason error) { w.err = reason }

// GaveUp reports whether a waiter is known to have returned the error of its context.
func (w *Writer) GaveUp(name script.Name) bool { return slices.Contains(w.picture.GaveUp, name) }

// StartsAtZero reports whether places are known to be offsets from 0.
func (w *Writer) StartsAtZero() bool { return w.picture.Offsets && w.picture.Base == 0 }

// Line writes a statement, of any number of lines. It takes any, as fmt.Sprintf does.
func (w *Writer) Line(format string, args ...any) { w.Assign("", format, args...) }

// Assign writes a call whose results go to variables, which are given as "a, err". A name must have
// one type throughout.
func (w *Writer) Assign(variables, format string, args ...any) {
	names := strings.Fields(strings.ReplaceAll(variables, ",", " "))
	w.statements = append(w.statements, statement{variables: names, code: fmt.Sprintf(format, args...), note: w.note})
	w.note = ""
}

// Prepare is Assign for what a step needs first. It leaves the step's comment to the next statement.
func (w *Writer) Prepare(variables, code string) {
	note := w.note
	w.note = ""
	w.Assign(variables, "%s", code)
	w.note = note
}

// Helper gives a variable a value that has no effect, such as a function. It is written only if a later
// statement reads the variable.
func (w *Writer) Helper(variable, value string) {
	w.statements = append(w.statements, statement{variables: []string{variable}, code: value, optional: true})
}

// Declare asks the reader to declare a type with methods, which no statement can.
func (w *Writer) Declare(declaration string) {
	if !slices.Contains(w.declarations, declaration) {
		w.declarations = append(w.declarations, declaration)
	}
}

// Var returns the variable for a script's name. It is one of a to h, or ends in _, so it is no keyword
// and none of the other variables.
func Var(name script.Name) string {
	if name >= 1 && name <= 8 {
		return name.String()
	}
	return name.String() + "_"
}

// PanicIf returns a statement that panics with a message. The condition may begin with a simple statement.
func PanicIf(condition, message string) string {
	return fmt.Sprintf("if %s {\n\tpanic(%s)\n}", condition, quote(script.Comment(message)))
}

// quote prefers a raw string where that saves escapes.
func quote(text string) string {
	if strings.ContainsAny(text, `"\`) {
		return fmt.Sprintf("%#q", text)
	}
	return fmt.Sprintf("%q", text)
}
