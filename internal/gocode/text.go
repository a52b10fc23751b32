package gocode

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// packages are those that statements may use, by name.
var packages = map[string]string{
	"atomic": "sync/atomic", "bytes": "bytes", "context": "context", "errors": "errors", "fmt": "fmt", "io": "io", "iotest": "testing/iotest", "math": "math",
	"runtime": "runtime", "slices": "slices", "strings": "strings", "sync": "sync", "synctest": "testing/synctest", "time": "time", "unsafe": "unsafe",
	"gpu": "github.com/allocheck/allocheck/gpu", "mock": "github.com/allocheck/allocheck/gpu/mock",
	"props": "github.com/allocheck/allocheck/props",
}

// ImportsComment begins the first line of statements that need packages, whose paths follow it.
const ImportsComment = "// It imports "

// DeclarationComment comes before a declaration, each of whose lines follows behind // and a tab.
const DeclarationComment = "// It needs this, outside any function:"

// token matches a literal, a comment, or a name with the fields after it.
var token = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|'(?:[^'\\\\]|\\\\.)*'|//.*|\\.?\\w+(?:\\.\\w+)*")

// text returns the statements as source.
func (w *Writer) text() string {
	imports := w.prune()
	var text strings.Builder
	if len(imports) > 0 {
		text.WriteString(ImportsComment + strings.Join(imports, ", ") + ".\n")
	}
	for _, declaration := range w.declarations {
		text.WriteString(DeclarationComment + "\n//\t" + strings.ReplaceAll(declaration, "\n", "\n//\t") + "\n")
	}
	declared := map[string]bool{"_": true}
	var outside map[string]bool // what is declared round the for statement, while in its body
	for _, s := range w.statements {
		if s.endsLoop {
			declared, outside = outside, nil
		}
		if outside != nil {
			text.WriteString("\t")
			s.code = strings.ReplaceAll(s.code, "\n", "\n\t")
		}
		if s.rounds > 0 {
			outside = maps.Clone(declared)
		}
		if len(s.variables) > 0 {
			operator := " = "
			for _, name := range s.variables {
				if !declared[name] {
					declared[name], operator = true, " := "
				}
			}
			text.WriteString(strings.Join(s.variables, ", ") + operator)
		}
		first, rest, more := strings.Cut(s.code, "\n")
		if text.WriteString(first); s.note != "" {
			text.WriteString(" // " + s.note)
		}
		if text.WriteString("\n"); more {
			text.WriteString(rest + "\n")
		}
	}
	return text.String()
}

// prune goes backwards through the statements, and drops each assignment that no later one reads. It
// returns the paths of the packages that the rest use.
func (w *Writer) prune() []string {
	read, imports := map[string]bool{}, map[string]bool{}
	var kept []statement
	var afterLoop map[string]bool
	for at, s := range slices.Backward(w.statements) {
		switch {
		case s.endsLoop:
			maps.Copy(read, readFromOutside(w.statements[:at]))
			delete(read, roundVar)
			afterLoop = maps.Clone(read)
		case s.rounds > 0:
			if s.code = fmt.Sprintf("for range %d {", s.rounds); read[roundVar] {
				s.code = fmt.Sprintf("for %s := range uint64(%d) {", roundVar, s.rounds)
			}
			maps.Copy(read, afterLoop) // so that what the body assigns is declared before it
		}
		needed := false
		for i, name := range s.variables {
			if needed = needed || read[name]; !read[name] {
				s.variables[i] = "_"
			}
			delete(read, name)
		}
		if !needed {
			if s.variables = nil; s.optional {
				continue
			}
		}
		for _, word := range token.FindAllString(s.code, -1) {
			name, _, selects := strings.Cut(word, ".")
			if read[name] = true; selects && packages[name] != "" {
				imports[packages[name]] = true
			}
		}
		kept = append(kept, s)
	}
	slices.Reverse(kept)
	w.statements = kept
	return slices.Sorted(maps.Keys(imports))
}

// readFromOutside returns the variables that the body at the end of statements reads and then assigns,
// and so hands from one round to the next.
func readFromOutside(statements []statement) map[string]bool {
	read, assigned := map[string]bool{}, map[string]bool{}
	for _, s := range slices.Backward(statements) {
		if s.rounds > 0 {
			break
		}
		for _, name := range s.variables {
			assigned[name] = true
			delete(read, name)
		}
		for _, word := range token.FindAllString(s.code, -1) {
			name, _, _ := strings.Cut(word, ".")
			read[name] = true
		}
	}
	maps.DeleteFunc(read, func(name string, _ bool) bool { return !assigned[name] })
	return read
}
