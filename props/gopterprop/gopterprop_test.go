package gopterprop_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/leanovate/gopter"

	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/props"
	"github.com/allocheck/allocheck/props/gopterprop"
)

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

// expect runs gopter with its default parameters, and looks for a pattern in what it says.
func expect(t *testing.T, pattern string, property gopter.Prop) *gopter.TestResult {
	t.Helper()
	r := property.Check(gopter.DefaultTestParametersWithSeed(1))
	if text := fmt.Sprint(r.Status, " ", r.Error, strings.Join(r.Labels, "\n")); !regexp.MustCompile("(?s)" + pattern).MatchString(text) {
		t.Errorf("nothing matches %q in\n%s", pattern, text)
	}
	return r
}

func TestAFailureIsShrunkSavedAndReplayedFirst(t *testing.T) {
	t.Chdir(t.TempDir())
	target := defect(t, "realloc-overlap")
	r := expect(t, `^FAILED.*realloc \w+ \d+ [^\n]*<- here.*found by gopter; saved as testdata/allocheck/TestAFailureIsShrunkSavedAndReplayedFirst/`,
		gopterprop.Property(target, props.ShrinkBudget(time.Minute)))
	if len(r.Args) != 1 || r.Args[0].Shrinks == 0 || len(r.Args[0].ArgFormatted) >= len(r.Args[0].OrigArgFormatted) {
		t.Errorf("gopter has not shrunk its commands: %v", r.Args)
	}
	expect(t, "^FAILED.*replayed from testdata", gopterprop.Property(target))
}

func TestDefaultParametersGoDeep(t *testing.T) {
	for _, name := range []string{"past-512-blocks", "256th-reuse", "exact-fit-refused", "rounding-wraps"} {
		t.Chdir(t.TempDir())
		expect(t, "^FAILED.*found by gopter", gopterprop.Property(defect(t, name), props.ShrinkBudget(0)))
	}
}

func TestComplaints(t *testing.T) {
	sound, stuck := goHeap(props.Promises{}, func(*props.Heap) {}), make(chan struct{})
	defer close(stuck)
	for _, c := range []struct {
		want   string
		target props.Target
		option props.Option
	}{
		{"^PASSED", sound, props.MaxOps(5)},
		{"^ERROR.*the Target is the zero value", props.Target{}, props.Seed(1)},
		{"^ERROR.*work only with the default engine", sound, props.Exhaustive(2)},
		{"^ERROR.*Heap.Alloc is nil", goHeap(props.Promises{}, func(h *props.Heap) { h.Alloc = nil }), props.Seed(1)},
		{"^ERROR.*nothing was ever granted", goHeap(props.Promises{Bounded: true, NoZeroSize: true}, func(h *props.Heap) {
			h.Alloc = func(int) ([]byte, error) { return nil, errors.New("never") }
		}), props.Seed(1)},
		{"^FAILED.*close: .*leak", goHeap(props.Promises{}, func(h *props.Heap) {
			h.Close = func() error { return errors.New("leak") }
		}), props.Seed(1)},
		{"^FAILED.*panic: boom", goHeap(props.Promises{}, func(*props.Heap) { panic("boom") }), props.Seed(1)},
		{"^FAILED.*hang: ", goHeap(props.Promises{}, func(h *props.Heap) {
			h.Alloc = func(int) ([]byte, error) { <-stuck; return nil, nil }
		}), props.StepTimeout(20 * time.Millisecond)},
	} {
		t.Chdir(t.TempDir())
		expect(t, c.want, gopterprop.Property(c.target, c.option))
	}
}

func TestATargetThatSkipsItsTestIsOpenedOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	opens, skipped := 0, false
	t.Run("user", func(t *testing.T) {
		target := goHeap(props.Promises{}, func(*props.Heap) { opens++; t.SkipNow() })
		expect(t, "^PROVED", gopterprop.Property(target))
		skipped = t.Skipped()
	})
	if opens != 1 || !skipped {
		t.Errorf("opened %d times; skipped: %v", opens, skipped)
	}
}
