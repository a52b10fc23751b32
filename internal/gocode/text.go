package gocode

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// packages are those that statements may use, by name.
var packages = map[string]string{
	"atomic": "sync/atomic", "bytes": "bytes", "context": "context", "errors": "errors", "fmt": "fmt", "io": "io", "iotest": "testing/iotest", "math": "math",
	"runtime": "runtime", "slices": "slices", "strings": "strings", "sync": "sync", "time": "time", "unsafe": "unsafe",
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
	for _, s := range w.statements {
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
	for _, s := range slices.Backward(w.statements) {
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
