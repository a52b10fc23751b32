package rapidprop_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/props"
	"github.com/allocheck/allocheck/props/rapidprop"
)

// A recorder is the test that rapid fails in place of the real one. The signatures are rapid's.
type recorder struct {
	rapid.TB
	errors, log string
}

func (r *recorder) Helper()                      {}
func (r *recorder) Name() string                 { return "TestUser" }
func (r *recorder) Log(args ...any)              { r.log += fmt.Sprintln(args...) }
func (r *recorder) Logf(f string, args ...any)   { r.log += fmt.Sprintf(f+"\n", args...) }
func (r *recorder) Errorf(f string, args ...any) { r.errors += fmt.Sprintf(f+"\n", args...) }
func (r *recorder) Failed() bool                 { return r.errors != "" }
func (r *recorder) FailNow()                     {}

// check runs rapid with its default numbers of cases and steps.
func check(t *testing.T, shrinkTime string, target props.Target, opts ...props.Option) *recorder {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true", "rapid.shrinktime": shrinkTime} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	r := new(recorder)
	rapid.Check(r, rapidprop.Property(target, opts...))
	return r
}

func defect(t *testing.T, name string) props.Target {
	t.Helper()
	e, err := catalog.Lookup("defect/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return e.Target
}

// goHeap is Go's allocator, as edit has changed it.
func goHeap(p props.Promises, edit func(*props.Heap)) props.Target {
	p.MaxSize = 256
	return props.ForHeap(p, func(int) (props.Heap, error) {
		h := props.Heap{Alloc: func(size int) ([]byte, error) { return make([]byte, size), nil }}
		edit(&h)
		return h, nil
	})
}

func wantIn(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("nothing matches %q in\n%s", pattern, text)
		}
	}
}

func TestAFailureIsSavedAndReplayedFirst(t *testing.T) {
	t.Chdir(t.TempDir())
	target := defect(t, "realloc-overlap")
	wantIn(t, check(t, "0s", target).errors, `\[rapid\] failed after`, `realloc \w+ \d+ .*<- here`, "found by rapid; saved as testdata/allocheck/TestUser/")
	paths, _ := filepath.Glob("testdata/allocheck/TestUser/*.ops")
	if len(paths) != 1 {
		t.Fatalf("saved: %v", paths)
	}
	text, _ := os.ReadFile(paths[0])
	if r, err := props.Replay(t.Context(), target, string(text)); err != nil || r.Failure == nil || r.Failure.Steps > 5 {
		t.Errorf("the saved script gives %v, %v", r, err)
	}
	wantIn(t, check(t, "0s", target).errors, "failed after 0 tests", "replayed from testdata")
}

func TestRapidShrinksItsOwnDraws(t *testing.T) {
	t.Chdir(t.TempDir())
	r := check(t, "1m", goHeap(props.Promises{}, func(h *props.Heap) {
		h.Alloc = func(size int) ([]byte, error) { return make([]byte, min(size, 3)), nil }
	}))
	if strings.Count(r.log, "draw plan:") != 1 || strings.Count(r.log, "draw steps:") != 1 {
		t.Errorf("want one instance and one step:\n%s", r.log)
	}
	wantIn(t, r.errors, `short: `, `a = alloc 4 `)
}

func TestDefaultSettingsGoDeep(t *testing.T) {
	for _, name := range []string{"past-512-blocks", "256th-reuse", "exact-fit-refused", "rounding-wraps"} {
		t.Chdir(t.TempDir())
		wantIn(t, name+check(t, "0s", defect(t, name), props.ShrinkBudget(0)).errors, "found by rapid")
	}
}

func TestComplaints(t *testing.T) {
	sound, stuck := goHeap(props.Promises{}, func(*props.Heap) {}), make(chan struct{})
	defer close(stuck)
	opened := 0
	for _, c := range []struct {
		want   string
		target props.Target
		option props.Option
	}{
		{"^$", sound, props.MaxOps(20)},
		{"^$", goHeap(props.Promises{Align: 64}, func(*props.Heap) {}), props.Ignore(props.RuleAlignment)},
		{"the Target is the zero value", props.Target{}, props.Seed(1)},
		{"work only with the default engine", sound, props.Exhaustive(2)},
		{"Heap.Alloc is nil", goHeap(props.Promises{}, func(h *props.Heap) { h.Alloc = nil }), props.Seed(1)},
		{"nothing was ever granted", goHeap(props.Promises{Bounded: true, NoZeroSize: true}, func(h *props.Heap) {
			h.Alloc = func(int) ([]byte, error) { return nil, errors.New("never") }
		}), props.Seed(1)},
		{`(?s)failed after.*close: .*leak`, goHeap(props.Promises{}, func(h *props.Heap) {
			h.Close = func() error { return errors.New("leak") }
		}), props.Seed(1)},
		{`(?s)failed after.*panic: boom`, goHeap(props.Promises{}, func(*props.Heap) { panic("boom") }), props.Seed(1)},
		{`(?s)failed after.*hang: `, goHeap(props.Promises{}, func(h *props.Heap) {
			h.Alloc = func(int) ([]byte, error) { <-stuck; return nil, nil }
		}), props.StepTimeout(20 * time.Millisecond)},
		{`(?s)failed after.*does not reproduce`, goHeap(props.Promises{}, func(*props.Heap) {
			if opened++; opened == 3 {
				panic("once")
			}
		}), props.Seed(1)},
	} {
		t.Chdir(t.TempDir())
		wantIn(t, check(t, "0s", c.target, props.MaxOps(200), c.option).errors, c.want)
	}
}

func TestATargetThatSkipsItsTestIsOpenedOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	opens, skipped := 0, false
	t.Run("user", func(t *testing.T) {
		target := goHeap(props.Promises{}, func(*props.Heap) { opens++; t.SkipNow() })
		if r := check(t, "0s", target); r.Failed() {
			t.Error(r.errors)
		}
		skipped = t.Skipped()
	})
	if opens != 1 || !skipped {
		t.Errorf("opened %d times; skipped: %v", opens, skipped)
	}
}
