package gocode_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"testing"

	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// written is a target whose code is whatever the test writes.
type written struct {
	machine.Target
	write func(w *gocode.Writer)
}

func (t written) WriteCode(w *gocode.Writer) { t.write(w) }

var oneStep = script.Script{Params: script.Params{script.Capacity: 8}, Steps: []script.Step{{Op: commondef.Validate}}}

func TestWhatNothingReadsIsLeftOut(t *testing.T) {
	got := gocode.Of(written{write: func(w *gocode.Writer) {
		w.Open("heap")
		w.Helper("unused", "func() { time.Sleep(1) }")
		w.Helper("inner", "bytes.MinRead")
		w.Helper("outer", "inner + 1")
		w.Assign("a, err", "heap.Alloc(outer)")
		w.Assign("b, err", `heap.Alloc(len("a unused strings.Cut")) // b`)
		w.Assign("a, err", "heap.Realloc(a, 2)")
	}}, oneStep, machine.RulePanic.Broke("no").ShownBy("err != nil"), &machine.Picture{})
	const want = `// It imports bytes.
heap, err := open(8)
if err != nil {
	panic(err)
}
inner := bytes.MinRead
outer := inner + 1
a, _ := heap.Alloc(outer)
heap.Alloc(len("a unused strings.Cut")) // b
_, err = heap.Realloc(a, 2)
if err != nil {
	panic("panic: no")
}
`
	if got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestAUsersTextStaysText(t *testing.T) {
	for _, text := range []string{"a\nos.Exit(1)", "`\")\r\nos.Exit(1) //", "\\", "\x00\xff\ufeff", "%d */"} {
		code := gocode.Of(written{write: func(w *gocode.Writer) {
			for range w.Steps() {
				w.Line("call()")
			}
		}}, oneStep, machine.RulePanic.Broke("%s", text).ShownBy("true"), &machine.Picture{Notes: []string{text}})
		file, err := parser.ParseFile(token.NewFileSet(), "", "package p\nfunc f() {\n"+code+"}", 0)
		if err != nil || len(file.Decls[0].(*ast.FuncDecl).Body.List) != 2 {
			t.Errorf("%q: %v:\n%s", text, err, code)
		}
	}
}

func TestNoNameIsAKeywordOrPredeclared(t *testing.T) {
	for name := range script.Name(26 * 26 * 26 * 2) {
		if v := gocode.Var(name + 1); !token.IsIdentifier(v) || types.Universe.Lookup(v) != nil {
			t.Errorf("%s is no name for a variable", v)
		}
	}
}
