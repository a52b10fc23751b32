package report

import (
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	_ "github.com/allocheck/allocheck/internal/kinds" // the samples have real steps
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

func failure(t *testing.T, steps string) *search.Failure {
	t.Helper()
	s, err := script.Parse("sample", strings.NewReader("allocheck 1\ncapacity 4096\n"+steps))
	if err != nil {
		t.Fatal(err)
	}
	return &search.Failure{Violation: *blockdef.RuleBadFree.Broke("a second Free of a returned no error"), Script: s}
}

const doubleFree = "a = alloc 1\nfree a\nrefree a\n"

func TestFailure(t *testing.T) {
	f := failure(t, doubleFree)
	f.Under("RejectsBadFree")
	f.Picture.Notes, f.Stack, f.ShrunkFrom, f.Replays, f.Replayed = []string{"at 32"}, "main.free\n\tmain.go:7", 412, 20, 3
	const want = `bad-free: a second Free of a returned no error

    allocheck 1
    capacity 4096
    a = alloc 1      # at 32
    free a
    refree a         # <- here

    main.free
    	main.go:7

The promise RejectsBadFree turns this rule on.
The failure does not repeat every time: the script failed in 3 of 20 replays.

shrunk from 412 steps; seed 7`
	if got := Failure(f, "seed 7"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestLongScriptIsAbridged(t *testing.T) {
	got := Failure(failure(t, strings.Repeat("reset\n", 1000)))
	if shown := strings.Count(got, "reset"); shown != 38 || !strings.Contains(got, "# ... 962 more steps ...") || !strings.HasSuffix(got, "<- here") {
		t.Errorf("%d steps shown in\n%s", shown, got)
	}
}

func TestReplayWarning(t *testing.T) {
	for _, test := range []struct {
		f    search.Failure
		want string
	}{
		{search.Failure{}, ""},
		{search.Failure{Replays: 20, Replayed: 20}, ""},
		{search.Failure{Replays: 20, Replayed: 19}, "failed in 19 of 20"},
		{search.Failure{Replays: 20}, "does not reproduce"},
		{search.Failure{Replays: 20, Replayed: 20, SharedState: true}, "may not reproduce in a new process"},
	} {
		if got := ReplayWarning(&test.f); !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("got %q, want %q in it", got, test.want)
		}
	}
}

func TestPass(t *testing.T) {
	r := search.Report{
		Seed: 7, Elapsed: 1234567 * time.Microsecond, Interrupted: true, Enumerated: 4,
		Tally: run.Tally{Ops: 1234567, Runs: 1000, Dropped: 1},
		Reach: run.Reach{Steps: []run.Count{{Name: "alloc", N: 1234560}, {Name: "free", N: 7}}, Unexercised: []string{"the step reset", "a refusal"}},
	}
	r.Reach.Ignored = []run.Count{{Name: "alignment", N: 1200}, {Name: "overlap", N: 1}}
	const want = `no failure in 1,234,567 steps over 1,000 runs (1.235s, seed 7); interrupted; ` +
		`ignored: alignment 1,200 times, overlap once (runs cut short by an ignored rule: 1); never exercised: the step reset; a refusal
exhaustive: every script of up to 4 steps was run
steps: alloc 1,234,560; free 7
reached: none`
	if got := Pass(&r); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestNumber(t *testing.T) {
	got := []string{Number(0), Number(999), Number(1000), Number(-999), Number(-123456), Number(uint64(math.MaxUint64))}
	if want := []string{"0", "999", "1,000", "-999", "-123,456", "18,446,744,073,709,551,615"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// The test to paste must parse, and its first string must be the script or the path to it.
func TestGoTest(t *testing.T) {
	const path = "testdata/x.ops"
	long := failure(t, strings.Repeat("reset\n", maxLines+1))
	for _, f := range []*search.Failure{failure(t, doubleFree), failure(t, "action \"`\" 1\n"), long} {
		file, err := parser.ParseFile(token.NewFileSet(), "", "package p\n"+GoTest(f, path), 0)
		if err != nil {
			t.Fatal(err)
		}
		got, want := "", f.Script.String()
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && got == "" {
				got, _ = strconv.Unquote(literal.Value)
			}
		}
		if f == long {
			want = path
		}
		if name := file.Decls[0].(*ast.FuncDecl).Name.Name; got != want || name != "TestBadFree_"+Digest(f.Script) {
			t.Errorf("%s replays %q, want %q", name, got, want)
		}
	}
}
