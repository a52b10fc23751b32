package props_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/props"
)

// plainHeap is a correct heap that change may add to.
func plainHeap(p props.Promises, change func(*props.Heap)) props.Target {
	return props.ForHeap(p, func(int) (props.Heap, error) {
		h := props.Heap{Alloc: func(size int) ([]byte, error) { return make([]byte, size), nil }, Free: func([]byte) error { return nil }}
		change(&h)
		return h, nil
	})
}

func withActions(p props.Promises, names ...string) props.Target {
	return plainHeap(p, func(h *props.Heap) {
		for _, name := range names {
			h.Extra = append(h.Extra, props.Action{Name: name, Run: func(uint64) error { return nil }})
		}
	})
}

func firstLine(r props.Report) string {
	line, _, _ := strings.Cut(r.String(), "\n")
	return line
}

func TestTheFirstLineNamesWhatWasNotTested(t *testing.T) {
	target := plainHeap(props.Promises{Concurrent: true}, func(h *props.Heap) {
		h.AllocAligned = func(size, _ int) ([]byte, error) { return make([]byte, size), nil }
		h.Extra = []props.Action{{Name: "trim", Run: func(uint64) error { return nil }}, {Name: "Flush all", Run: func(uint64) error { return nil }}}
	})
	r, err := props.Replay(t.Context(), target, "allocheck 1\na = alloc 8\naction TRIM 1\n")
	want := `never exercised: AllocAligned: the step aligned; Concurrent: the step race; the action "Flush all"; Concurrent: no calls overlapped on two cores`
	if err != nil || !strings.HasSuffix(firstLine(r), want) {
		t.Errorf("%v, %v", r, err)
	}
	r, err = props.Run(t.Context(), withActions(props.Promises{}), props.Exhaustive(9), props.MaxOps(100))
	if err != nil || !strings.Contains(firstLine(r), fmt.Sprintf("Exhaustive: not every script of %d steps was run", r.Enumerated+1)) {
		t.Errorf("%v, %v", r, err)
	}
}

func TestAReplayNamesTheStepsThatTheTargetNoLongerAllows(t *testing.T) {
	refusing := plainHeap(props.Promises{Bounded: true, MaxSize: 100}, func(h *props.Heap) { h.Alloc = func(int) ([]byte, error) { return nil, errFull } })
	for _, c := range []struct {
		target      props.Target
		steps, want string
	}{
		{withActions(props.Promises{}, "shrink"), "action shrink 1; action trim 2; action trim 3", `the action "trim", which the target lacks`},
		{withActions(props.Promises{}), "a = alloc 1; realloc a 2", "Realloc: the step realloc, which the target lacks"},
		{withActions(props.Promises{MaxSize: 8}), "a = alloc 9; free a", `the step "a = alloc 9", which the promises or the steps before it rule out`},
		{withActions(props.Promises{MaxCapacity: 512}), "capacity 1000; a = alloc 1", "the capacity 1000, which the promises made 512"},
		{withActions(props.Promises{}, "trim"), "a = alloc 1; action Trim 1; free a", ""},
		{refusing, "a = alloc 1; free a", ""},
		{refusing, "a = alloc 1; free a; b = alloc 101", `the step "b = alloc 101", which the promises or the steps before it rule out`},
	} {
		r, err := props.Replay(t.Context(), c.target, "allocheck 1\n"+strings.ReplaceAll(c.steps, "; ", "\n"))
		stale := slices.DeleteFunc(r.Unexercised, func(what string) bool { return !strings.Contains(what, ", which ") })
		if err != nil || strings.Join(stale, "; ") != c.want {
			t.Errorf("%s: got %q, %v", c.steps, stale, err)
		}
	}
}

func TestCheckSaysWhichSavedScriptIsStale(t *testing.T) {
	if role := victimRole(); role != "" {
		for name := range strings.FieldsSeq(role) {
			props.Check(t, withActions(props.Promises{}, name), props.MaxOps(500))
		}
		return
	}
	dir := t.TempDir()
	saved := filepath.Join(dir, "testdata", "allocheck", t.Name())
	if err := os.MkdirAll(saved, 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(saved, "old.ops"), []byte("allocheck 1\naction trim 1\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	wantInOutput(t, runVictim(t, true, dir, "shrink"), `pass_test.go:\d+: no failure .*the saved script testdata/\S+/old.ops has gone stale: it has the action "trim"`)
	for _, role := range []string{"trim", "shrink trim", "trim shrink"} {
		if out := runVictim(t, true, dir, role); strings.Contains(out, "stale") {
			t.Errorf("with Checks of %q, one of which has the action:\n%s", role, out)
		}
	}
}

func TestWhatIsIgnoredIsCounted(t *testing.T) {
	var misaligned, overlaps int64
	target := props.ForRanges(props.Promises{Align: 2, NoZeroSize: true}, func(uint64) (props.Ranges[uint64], error) {
		var top, allocs uint64
		return props.Ranges[uint64]{
			Alloc: func(size uint64) (uint64, error) {
				at := top
				top += size + size%2 + 2
				switch allocs++; allocs {
				case 2:
					misaligned++
					at++
				case 5:
					overlaps++
					at = 0
				}
				return at, nil
			},
			Offset: func(h uint64) uint64 { return h },
		}, nil
	})
	r, err := props.Run(t.Context(), target, props.Ignore(props.RuleOverlap, props.RuleAlignment, props.RuleOverlap, props.RuleFit), props.MaxOps(300))
	if err != nil || len(r.Ignored) != 2 || r.Ignored[props.RuleAlignment] != misaligned || r.Ignored[props.RuleOverlap] != overlaps ||
		!strings.Contains(firstLine(r), "; ignored: alignment ") {
		t.Errorf("want %d misaligned and %d overlaps, got %v: %v, %v", misaligned, overlaps, r.Ignored, r, err)
	}
}

func TestATargetMayEndItsTest(t *testing.T) {
	if role := victimRole(); role != "" {
		var opts []props.Option
		role, isolated := strings.CutSuffix(role, " isolated")
		if isolated {
			opts = append(opts, props.Isolate())
		}
		props.Check(t, plainHeap(props.Promises{}, func(h *props.Heap) {
			switch role {
			case "Skip in open":
				t.Skip("the user's words")
			case "Fatal in open":
				t.Fatal("the user's words")
			case "Fatal in Free":
				h.Free = func([]byte) error { t.Fatal("the user's words"); return nil }
			case "Fatal in a large Free":
				h.Free = func(b []byte) error {
					if len(b) > 1000 {
						t.Fatal("the user's words")
					}
					return nil
				}
			case "Error in Close":
				h.Close = func() error { t.Error("the user's words"); return nil }
			}
		}), append(opts, props.Seed(1), props.MaxOps(2000), props.ShrinkBudget(racebuild.Patience))...)
		return
	}
	for _, c := range []struct {
		role, want   string
		passes       bool
		words, saved int
	}{
		{"Skip in open", "--- SKIP", true, 1, 0},
		{"Skip in open isolated", "--- SKIP", true, 0, 0},
		{"Fatal in open", "the target failed the test", false, 1, 0},
		{"Fatal in open isolated", "the target failed the test", false, 1, 0},
		{"Fatal in Free", "It is not shrunk", false, 1, 1},
		{"Fatal in Free isolated", "free a", false, 1, 1},
		{"Fatal in a large Free isolated", "a = alloc 1001", false, 1, 1},
		{"Error in Close", "in run 1, after", false, 1, 0},
		{"Error in Close isolated", "in run 1, after", false, 1, 0},
	} {
		dir := t.TempDir()
		out := runVictim(t, c.passes, dir, c.role)
		if !strings.Contains(out, c.want) || strings.Count(out, ": the user's words") != c.words || len(savedScripts(t, dir)) != c.saved || strings.Contains(out, "no failure") {
			t.Errorf("%s: saved %q:\n%s", c.role, savedScripts(t, dir), out)
		}
	}
}

func TestCheckIsBriefWithShort(t *testing.T) {
	if victimRole() != "" {
		props.Check(t, withActions(props.Promises{}), props.Budget(time.Hour))
		return
	}
	cmd := victimCommand(t, t.TempDir(), "short")
	cmd.Args = append(cmd.Args, "-test.short", "-test.timeout=5m")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "no failure in") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestAFailureIsSavedBeforeItIsShrunk(t *testing.T) {
	if role := victimRole(); role != "" {
		failed := false
		props.Check(t, plainHeap(props.Promises{}, func(h *props.Heap) {
			if failed && role == "killed" {
				os.Exit(1)
			}
			h.Alloc = func(size int) ([]byte, error) {
				if size > 1000 {
					failed = true
					return nil, errFull
				}
				return make([]byte, size), nil
			}
		}), props.Seed(1), props.MaxOps(100_000), props.ShrinkBudget(racebuild.Patience))
		return
	}
	for role, shrunk := range map[string]bool{"killed": false, "left alone": true} {
		dir := t.TempDir()
		runVictim(t, false, dir, role)
		if saved := savedScripts(t, dir); len(saved) != 1 || (saved[0] == "allocheck 1 capacity 256 a = alloc 1001") != shrunk {
			t.Errorf("%s: %q", role, saved)
		}
	}
}
