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
// On the virtual clock its pauses take no time, and are long enough on any machine.
// 1 is the imports, 2 the calls of try, and 3 the declarations.
const codeProgram = `package code

import (
%[1]s)

func play(t *testing.T, code func()) (cause any) {
	defer func() { recover() }() // that the code leaves a goroutine waiting
	synctest.Test(t, func(*testing.T) {
		defer func() { cause = recover() }()
		code()
	})
	return cause
}

func try[Open any](t *testing.T, name, label string, code func(open Open)) {
	d := defect.All()[slices.IndexFunc(defect.All(), func(d defect.Defect) bool { return d.Name == name })]
	base := defect.Bases()[slices.IndexFunc(defect.Bases(), func(b defect.Base) bool { return b.Name == d.Base })]
	fmt.Printf("base %%s: %%q\n", label, fmt.Sprint(play(t, func() { code(base.Open.(Open)) })))
	// Two calls that should come with no waiter between them nearly always do. A race may never show.
	var cause any
	for try := 0; try < 100 && cause == nil && !d.Racy; try++ {
		cause = play(t, func() { code(d.Open.(Open)) })
	}
	fmt.Printf("defect %%s: %%q\n", label, fmt.Sprint(cause))
}

func Test(t *testing.T) {
%[2]s}

%[3]s`

// A program is the source of codeProgram, in the making.
type program struct {
	imports      map[string]bool
	tries        strings.Builder
	declarations string
}

// A trial is the code of one failure of a defect.
type trial struct {
	Defect
	label string
	rule  props.Rule
	code  string
	// mayPass is set if the code need only compile, and pass on the base.
	mayPass bool
}

func (p *program) add(d trial) {
	code := d.code
	if paths, ok := strings.CutPrefix(code, gocode.ImportsComment); ok {
		paths, _, _ = strings.Cut(paths, ".\n")
		for path := range strings.SplitSeq(paths, ", ") {
			p.imports[path] = true
		}
	}
	declaration := ""
	for line := range strings.Lines(code) {
		if text, ok := strings.CutPrefix(line, "//\t"); ok {
			declaration += text
		}
	}
	if !strings.Contains(p.declarations, declaration) {
		p.declarations += declaration
	}
	open := reflect.TypeOf(d.Open)
	for _, named := range []reflect.Type{open.In(0), open.Out(0)} {
		if path := named.PkgPath(); path != "" {
			p.imports[path] = true
		}
	}
	fmt.Fprintf(&p.tries, "try(t, %q, %q, func(open %v) {\n%s})\n", d.Name, d.label, open, code)
}

// run builds the program as if it lay in this folder, where it may import the defects.
func (p *program) run(t *testing.T) string {
	var imports strings.Builder
	for _, path := range slices.Sorted(maps.Keys(p.imports)) {
		fmt.Fprintf(&imports, "\t%q\n", path)
	}
	dir := t.TempDir()
	source, overlay := filepath.Join(dir, "main.go"), filepath.Join(dir, "overlay.json")
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {"code_program/code_test.go": source}})
	if err != nil {
		t.Fatal(err)
	}
	for path, text := range map[string][]byte{source: fmt.Appendf(nil, codeProgram, &imports, &p.tries, p.declarations), overlay: replace} {
		if err := os.WriteFile(path, text, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	binary := filepath.Join(dir, "code.test.exe")
	output, err := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-c", "-o", binary, "-overlay", overlay, "./code_program").CombinedOutput()
	if err == nil {
		output, err = exec.CommandContext(t.Context(), binary).CombinedOutput()
	}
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
	f := find(t, d, true)
	if f.Code == "" {
		t.Fatalf("%s: the failure has no code", d.Name)
	}
	return props.Rule(f.Rule), f.Code
}

var withCode = flag.String("code", "", "compile and run the Code of the failures of the defects that match this pattern")

func TestCodePanicsOnTheDefectAndNotOnItsBase(t *testing.T) {
	if *withCode == "" {
		t.Skip("it builds a program: .ci/checks/defects runs it, with -code")
	}
	only := regexp.MustCompile(*withCode)
	const longest = 500 // steps; a longer function only slows the compiler
	p := program{imports: map[string]bool{"fmt": true, "slices": true, "testing": true, "testing/synctest": true, reflect.TypeFor[Defect]().PkgPath(): true}}
	var tried []trial
	for _, d := range All() {
		if d.Open == nil || !only.MatchString(d.Name) {
			continue
		}
		if !d.Fatal && !d.Deep && d.Shortest <= longest {
			rule, code := failureOf(t, d)
			tried = append(tried, trial{d, d.Name, rule, code, d.Racy})
		}
		tried = append(tried, loopTrials(t, d)...)
	}
	for _, d := range tried {
		p.add(d)
	}
	if len(tried) == 0 {
		t.Fatal("no defect has an Open and matches")
	}
	output := p.run(t)
	for _, d := range tried {
		cause := func(role string) string {
			_, rest, _ := strings.Cut(output, role+" "+d.label+": ")
			line, _, _ := strings.Cut(rest, "\n")
			return line
		}
		if got := cause("base"); got != `"<nil>"` {
			t.Errorf("%s: on the base the code gives %s:\n%s", d.label, got, d.code)
		}
		rule := d.rule
		if got := cause("defect"); !d.mayPass && (got == `"<nil>"` || rule != props.RulePanic && !strings.HasPrefix(got, `"`+string(rule)+": ")) {
			t.Errorf("%s: want a panic with the rule %s, got %s:\n%s", d.label, rule, got, d.code)
		}
		t.Logf("%s:\n%s", d.label, d.code)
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
