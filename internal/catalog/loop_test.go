package catalog

import (
	"flag"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

var loopScripts = flag.Uint64("loop-scripts", 10, "how many scripts with loops to make for each correct target")

// withLoops returns the first of some steps with a few loops among them. It drops the steps that are
// thousands of calls by themselves.
func withLoops(steps []script.Step, rand *rng.Rand) []script.Step {
	steps = slices.DeleteFunc(slices.Clone(steps[:min(len(steps), 40)]), func(s script.Step) bool {
		return waiting.IsRace(s.Op) || s.Op == blockdef.Repeat || s.Op == commondef.Collect || s.Op == script.Loop
	})
	for range 1 + rand.Intn(3) {
		steps = slices.Insert(steps, rand.Intn(len(steps)+1), script.LoopOf(int(rand.Spread(1, 12)), rand.Spread(1, 20)))
	}
	return steps
}

func TestLoopsRaiseNoFalseAlarm(t *testing.T) {
	entries := Production()
	for _, base := range defect.Bases() {
		entries = append(entries, Entry{Name: base.Name, Target: base.Target})
	}
	for _, e := range entries {
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			x, err := search.NewInProcess(e.Unwrap(), run.Config{
				StepTimeout: racebuild.Patience,
				Bubble:      func(f func()) { synctest.Test(t, func(*testing.T) { f() }) },
			})
			if err != nil {
				t.Fatal(err)
			}
			defer x.Close() //nolint:errcheck // it has no error to give
			passes := func(job search.Job) run.Result {
				job.LongStep.Time = 1 // so that no teardown makes a long step
				r, err := x.Execute(t.Context(), job)
				if err != nil || r.Violation != nil {
					t.Fatalf("%v, %+v\nExplain: %t, RealClock: %t\n%v\nas made:\n%v", err, r.Violation, job.Explain, job.RealClock, job.Script, r.Script)
				}
				return r
			}
			for i := range *loopScripts {
				rand := rng.New(1, i)
				r := passes(search.Job{Batch: &search.Batch{Seed: 1, First: i, MaxRuns: 1, MaxLength: 40, NoSlow: true, Repeatable: true}, Explain: true})
				s := script.Script{Params: r.Script.Params, Steps: withLoops(r.Script.Steps[:r.Given], &rand)}
				for _, realClock := range []bool{false, true} {
					passes(search.Job{Script: s, RealClock: realClock})
					r = passes(search.Job{Script: s, RealClock: realClock, Explain: true})
					if outcomes, steps := len(r.Picture.Outcomes), len(r.Script.Steps); outcomes != steps || len(r.Picture.Notes) > steps {
						t.Fatalf("%d outcomes and %d notes for %d steps:\n%v", outcomes, len(r.Picture.Notes), steps, r.Script)
					}
				}
			}
		})
	}
}
