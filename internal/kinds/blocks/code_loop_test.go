package blocks_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// failInLoop replays steps on an allocator that will not free its nth block, counted from 1.
func failInLoop(t *testing.T, steps string, nth uint64) (machine.Target, run.Result) {
	t.Helper()
	target := blocks.ForRanges(blocks.Promises{}, func(uint64) (blocks.Ranges[uint64], error) {
		var made uint64
		return blocks.Ranges[uint64]{
			Alloc: func(uint64) (uint64, error) { made++; return made, nil },
			Free: func(n uint64) error {
				if n == nth {
					return errors.New("planted")
				}
				return nil
			},
			Offset: itself,
		}, nil
	})
	s, err := script.Parse("", strings.NewReader(strings.ReplaceAll("allocheck 1; capacity 256; "+steps, "; ", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	x, err := run.NewRunner(target, run.Config{StepTimeout: racebuild.Patience})
	if err != nil {
		t.Fatal(err)
	}
	r, err := x.Do(t.Context(), run.Options{Explain: true}, run.Script(s))
	if x.Close(); err != nil || r.Violation == nil {
		t.Fatalf("%s does not fail: %v", steps, err)
	}
	return target, r
}

func TestThePictureAfterALoopHasTheBlocksThatAreLive(t *testing.T) {
	for _, c := range []struct {
		steps string
		nth   uint64
		want  string
	}{
		{"a = alloc 1; b = alloc 1; free a; loop 2 9", 4, "[d e]"},
		{"a = alloc 1; b = alloc 1; free a; loop 2 2; free a", 4, "[d]"},
		{"a = alloc 1; loop 1 5", 5, "[e f]"},
	} {
		_, r := failInLoop(t, c.steps, c.nth)
		var live []script.Name
		for _, span := range r.Picture.Spans {
			if span.To < 0 {
				live = append(live, span.Name)
			}
		}
		slices.Sort(live)
		if got := fmt.Sprint(live); got != c.want {
			t.Errorf("%s: %s are drawn as live, and not %s", c.steps, got, c.want)
		}
	}
}

func TestATeardownIsWrittenAsALoop(t *testing.T) {
	target, r := failInLoop(t, "a = alloc 1; loop 1 999", 900)
	const want = `for round := range uint64(898) {
	b, _ := ranges.Alloc(1)
	kept[2+round] = b
}
ahp_, _ := ranges.Alloc(1)
for range 100 {
	ranges.Alloc(1)
}
ranges.Free(a)
for round := range uint64(898) {
	b := kept[2+round]
	ranges.Free(b)
}
err = ranges.Free(ahp_)
`
	if code := gocode.Of(target, r.Script, r.Violation, &r.Picture); !strings.Contains(code, want) {
		t.Errorf("the code is\n%s", code)
	}
}

func TestWithoutAPictureOnlyALoopThatUsesNothingOlderIsWritten(t *testing.T) {
	for steps, want := range map[string]string{
		"a = alloc 1; free a; loop 2 999":              "for range 898 {\n",
		"a = alloc 1; b = alloc 1; free a; loop 2 999": "// There is no code",
		"a = alloc 1; loop 1 999":                      "// There is no code",
	} {
		target, r := failInLoop(t, steps, 900)
		if code := gocode.Of(target, r.Script, machine.RuleCrash.Broke("none"), &machine.Picture{}); !strings.Contains(code, want) {
			t.Errorf("%s: the code is\n%s", steps, code)
		}
	}
}
