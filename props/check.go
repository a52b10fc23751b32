package props

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/isolate"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/run"
)

// shortBudget is the longest search under `go test -short`.
const shortBudget = 100 * time.Millisecond

// Check fails the test if the target breaks a rule. It replays the scripts saved under
// testdata/allocheck/NAME, where NAME is the test's, and then searches for about a second. A new
// failure is shrunk, saved there, and printed with a Go test to paste. A pass logs what it reached,
// and in its first line what it did not test.
//
// Under `go test -short` the search takes at most a tenth of a second, unless MaxOps fixes its steps.
// The variables ALLOCHECK_SEED (a number) and ALLOCHECK_BUDGET (a duration such as 10m) override
// the options Seed, and Budget and MaxOps.
func Check(t *testing.T, target Target, opts ...Option) {
	t.Helper()
	s, err := settings(opts)
	if testing.Short() && s.MaxOps == 0 && (s.Budget == 0 || s.Budget > shortBudget) {
		s.Budget = shortBudget
	}
	if err == nil {
		if err = overrideFromEnvironment(&s); err == nil && !joinNightlyRun(t, &s) {
			return
		}
	}
	if err != nil {
		t.Fatal("allocheck:", err)
	}
	// Beside a scheduler, which needs no promise RealTime, the ordinary search must need none either.
	if _, inTwin := isolate.Asked(twinChild); inTwin || !s.Interleaved {
		s.Bubble = func(f func()) { synctest.Test(t, func(*testing.T) { f() }) }
	}
	t.Context().Done() // makes its channel now, which else would belong to the first run that asks for it
	s.TestFailed = failsFromNow(t)
	inner, saver := handle.Target(target).Unwrap(), report.SaverOf(t.Name())
	check := nextCheck(t, &s)
	if serveParent(t, check, inner, &s) {
		return
	}
	if s.Isolate {
		s.Spawn = testCommand(t, check).Spawner(t.Context(), inner, s.Config)
	}
	if s.Interleaved {
		s.Interleave = interleaving(t, check, inner, s.Config)
	}
	if s.Diversion != nil {
		stopOn(t, s.Diversion.Run(t.Context(), inner, s.Config))
		return
	}
	stale := replaySaved(t, inner, s.Config, saver.Dir)

	s.Found = saver.Found
	r, err := searchOrTrace(t.Context(), inner, s)
	if r.Failure != nil {
		t.Fatal("\n" + saver.SaveAndDescribe(r.Failure, originOf(&s), report.Ignored(&r)))
	}
	stopOn(t, err)
	stale.logPass(t, &r, originOf(&s))
}

// failsFromNow returns a function that reports whether the target has failed the test, as it would in run
// after run. The race detector fails it too, but only once for each race, and the search may yet find
// the script that shows it.
func failsFromNow(t *testing.T) func() bool {
	before, races := t.Failed(), racebuild.Races()
	return func() bool { return !before && t.Failed() && racebuild.Races() == races }
}

// stopOn ends the test if there is an error.
func stopOn(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, run.ErrSkipped) {
		t.Skip("allocheck:", run.ErrSkipped)
	} else if err != nil {
		t.Fatal("allocheck:", err)
	}
}
