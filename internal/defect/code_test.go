package defect

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

// codeProgram runs the Code of each failure on its defect and on its base, and prints whether it panicked.
// 1 is the imports, and 2 the calls of try.
const codeProgram = `package main

import (
%[1]s)

func try[Open any](name string, code func(open Open)) {
	d := defect.All()[slices.IndexFunc(defect.All(), func(d defect.Defect) bool { return d.Name == name })]
	base := defect.Bases()[slices.IndexFunc(defect.Bases(), func(b defect.Base) bool { return b.Name == d.Base })]
	run := func(role string, open any) {
		defer func() { fmt.Printf("%%s %%s: %%q\n", role, name, fmt.Sprint(recover())) }()
		code(open.(Open))
	}
	if !d.Racy { // whether a race shows is a matter of chance
		run("defect", d.Open)
	}
	run("base", base.Open)
}

func main() {
	var group sync.WaitGroup
%[2]s	group.Wait()
}
`

// A program is the source of codeProgram, in the making.
type program struct {
	imports map[string]bool
	tries   strings.Builder
}

func (p *program) add(d Defect, code string) {
	if paths, ok := strings.CutPrefix(code, gocode.ImportsComment); ok {
		paths, _, _ = strings.Cut(paths, ".\n")
		for path := range strings.SplitSeq(paths, ", ") {
			p.imports[path] = true
		}
	}
	open := reflect.TypeOf(d.Open)
	for _, named := range []reflect.Type{open.In(0), open.Out(0)} {
		if path := named.PkgPath(); path != "" {
			p.imports[path] = true
		}
	}
	fmt.Fprintf(&p.tries, "group.Go(func() { try(%q, func(open %v) {\n%s}) })\n", d.Name, open, code)
}

// run builds the program as if it lay in this folder, where it may import the defects.
func (p *program) run(t *testing.T) string {
	var imports strings.Builder
	for _, path := range slices.Sorted(maps.Keys(p.imports)) {
		fmt.Fprintf(&imports, "\t%q\n", path)
	}
	dir := t.TempDir()
	source, overlay := filepath.Join(dir, "main.go"), filepath.Join(dir, "overlay.json")
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {"code/main.go": source}})
	if err != nil {
		t.Fatal(err)
	}
	for path, text := range map[string][]byte{source: fmt.Appendf(nil, codeProgram, &imports, &p.tries), overlay: replace} {
		if err := os.WriteFile(path, text, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	output, err := exec.CommandContext(t.Context(), "go", "run", "-overlay", overlay, "./code").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

// failureOf finds a defect. A race is not searched for, but given: it is only to compile, and to pass on the base.
func failureOf(t *testing.T, d Defect) (rule props.Rule, code string) {
	if d.Racy {
		return "", raceCode(t, d)
	}
	r, err := props.Run(t.Context(), d.Target, props.Seed(1), props.MaxOps(20_000_000), props.ShrinkBudget(100*time.Millisecond), noTimeout)
	if err != nil || r.Failure == nil || r.Failure.Code == "" {
		t.Fatalf("%s: no failure with code: %v, %v", d.Name, r, err)
	}
	return r.Failure.Rule, r.Failure.Code
}

var withCode = flag.String("code", "", "compile and run the Code of the failures of the defects that match this pattern")

func TestCodePanicsOnTheDefectAndNotOnItsBase(t *testing.T) {
	if *withCode == "" {
		t.Skip("it builds a program: .ci/checks/defects runs it, with -code")
	}
	only := regexp.MustCompile(*withCode)
	const longest = 500 // steps; a longer function only slows the compiler
	p := program{imports: map[string]bool{"fmt": true, "slices": true, "sync": true, reflect.TypeFor[Defect]().PkgPath(): true}}
	var tried []Defect
	rules, codes := map[string]props.Rule{}, map[string]string{}
	for _, d := range All() {
		if d.Open != nil && !d.Fatal && d.Shortest <= longest && only.MatchString(d.Name) {
			rules[d.Name], codes[d.Name] = failureOf(t, d)
			p.add(d, codes[d.Name])
			tried = append(tried, d)
		}
	}
	if len(tried) == 0 {
		t.Fatal("no defect has an Open and matches")
	}
	output := p.run(t)
	for _, d := range tried {
		cause := func(role string) string {
			_, rest, _ := strings.Cut(output, role+" "+d.Name+": ")
			line, _, _ := strings.Cut(rest, "\n")
			return line
		}
		if got := cause("base"); got != `"<nil>"` {
			t.Errorf("%s: on the base the code gives %s:\n%s", d.Name, got, codes[d.Name])
		}
		rule := rules[d.Name]
		if got := cause("defect"); !d.Racy && (got == `"<nil>"` || rule != props.RulePanic && !strings.HasPrefix(got, `"`+string(rule)+": ")) {
			t.Errorf("%s: want a panic with the rule %s, got %s:\n%s", d.Name, rule, got, codes[d.Name])
		}
		t.Logf("%s:\n%s", d.Name, codes[d.Name])
	}
}

// raceCode returns the code of each racy step that a defect's target offers.
func raceCode(t *testing.T, d Defect) string {
	target := handle.Target(d.Target).Unwrap()
	x, err := search.NewInProcess(target, run.Config{StepTimeout: racebuild.Patience})
	if err != nil {
		t.Fatal(err)
	}
	r, err := x.Execute(t.Context(), search.Job{Script: script.Script{Params: script.Params{script.Capacity: 4}}, Explain: true})
	if err = errors.Join(err, x.Close()); err != nil {
		t.Fatal(err)
	}
	s := script.Script{Params: r.Script.Params}
	for _, v := range r.Verbs {
		if v.Racy {
			s.Steps = append(s.Steps, script.Step{Op: v.Op, Args: [script.MaxArgs]uint64{2, 1, 1}})
		}
	}
	return gocode.Of(target, s, machine.RulePanic.Broke("none"), &machine.Picture{})
}
