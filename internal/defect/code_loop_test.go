package defect

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/defect/deep"
	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

var loopTries = flag.Uint64("loops", 1, "with -code, how often to put a loop into each defect's script")

// loopScripts has, by defect, scripts whose failure needs their loop.
var loopScripts = map[string][]string{
	"256th-reuse":               {"capacity 65536; a = alloc 1; free a; loop 2 999"},
	"past-512-blocks":           {"capacity 65536; a = alloc 1; loop 1 999", "capacity 65536; a = alloc 1; b = alloc 1; c = alloc 1; free a; loop 3 999"},
	"deep-fast-path":            {"capacity 256; a = alloc 2513; free a; loop 2 9999"},
	"deep-fifo-wraps-4gib":      {"capacity 45530; a = alloc 8916; b = alloc 17219; free a; loop 2 999999"},
	"semaphore-cancel-releases": {"capacity 16; a = try-acquire 1; b = try-acquire 2; release a; loop 2 5; c = acquire 16; d = acquire-cancelled 2; cancel c"},
	"deep-live-count":           {fmt.Sprintf("capacity 4194304; a = alloc 1; loop 1 %d; realloc a 2", deep.ListedBlocks-1)},
	"deep-queue-renumber":       {"capacity 3; try-push; try-push; try-pop; loop 2 2000000"},
}

// loopTrials returns the code of a defect's loopScripts, and of its shrunk script with a loop put in, if
// that still fails.
func loopTrials(t *testing.T, d Defect) (trials []trial) {
	add := func(s script.Script, like *search.Failure) bool {
		r := explained(t, d, s)
		if r.Violation == nil {
			return false
		}
		code := gocode.Of(handle.Target(d.Target).Unwrap(), r.Script, r.Violation, &r.Picture)
		// The loop may bring out another side of the defect, which only shrinking would make plain.
		differs := like != nil && (r.Violation.Rule != like.Rule || r.Violation.Advice != like.Advice)
		trials = append(trials, trial{d, fmt.Sprintf("%s with loop %d", d.Name, len(trials)), props.Rule(r.Violation.Rule), code, differs})
		return true
	}
	for _, steps := range loopScripts[d.Name] {
		s, err := script.Parse("", strings.NewReader("allocheck 1\n"+strings.ReplaceAll(steps, "; ", "\n")))
		if err != nil || !add(s, nil) {
			t.Fatalf("%s does not fail on %s: %v", d.Name, steps, err)
		}
		if code := trials[len(trials)-1].code; strings.Count(code, "\n") > 60 {
			t.Errorf("the code of %s is long:\n%s", steps, code)
		}
	}
	if d.Fatal || d.Deep || d.Racy {
		return trials
	}
	for i := range *loopTries {
		f := find(t, d, true)
		s, rand := f.Script.Clone(), rng.New(1, i)
		at := len(s.Steps) - rand.Intn(len(s.Steps))
		s.Steps = slices.Insert(s.Steps, at, script.LoopOf(1+rand.Intn(at), rand.Spread(3, 9)))
		add(s, f)
	}
	return trials
}

func explained(t *testing.T, d Defect, s script.Script) run.Result {
	x, err := search.NewInProcess(handle.Target(d.Target).Unwrap(), run.Config{
		StepTimeout: racebuild.Patience,
		Bubble:      func(f func()) { synctest.Test(t, func(*testing.T) { f() }) },
	})
	if err != nil {
		t.Fatal(err)
	}
	r, err := x.Execute(t.Context(), search.Job{Script: s, Explain: true})
	if err = errors.Join(err, x.Close()); err != nil {
		t.Fatal(err)
	}
	return r
}
