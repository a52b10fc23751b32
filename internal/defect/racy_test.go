package defect

import (
	"runtime"
	"slices"
	"testing"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

const (
	// A race is hit by chance, on a loaded machine sometimes only after a million steps or so. The
	// search stops at the first hit, so a bound far above that costs nothing.
	racyMaxOps = 200_000_000
	// On a loaded machine two threads often share a core, and never collide. More of them seldom all do.
	racyThreads = 4
)

// These run one at a time, so that each has every core. How far a race shrinks and how often it replays
// are matters of chance, so the test only searches.
func TestRacyDefectsAreFound(t *testing.T) {
	if racebuild.Enabled {
		t.Skip("the race detector objects to them")
	}
	if runtime.NumCPU() < 2 {
		t.Skip("goroutines collide only on two cores")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), racyThreads)))
	for _, d := range All() {
		if !d.Racy || d.Narrow {
			continue
		}
		t.Run(d.Name, func(t *testing.T) {
			x, err := search.NewInProcess(handle.Target(d.Target).Unwrap(), run.Config{StepTimeout: racebuild.Patience})
			if err != nil {
				t.Fatal(err)
			}
			defer x.Close() //nolint:errcheck // it has no error to give
			r, err := x.Execute(t.Context(), search.Job{Batch: &search.Batch{Seed: 1, MaxOps: racyMaxOps}})
			switch v := r.Violation; {
			case err != nil:
				t.Fatal(err)
			case v == nil:
				t.Fatalf("not found in %d steps", r.Tally.Ops)
			case !slices.Contains(d.Rules, props.Rule(v.Rule)):
				t.Fatalf("want one of the rules %v, got %v in\n%v", d.Rules, v, r.Script)
			}
			t.Logf("found after %d steps", r.Tally.Ops)
		})
	}
}
