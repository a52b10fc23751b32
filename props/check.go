package props

import (
	"testing"
	"testing/synctest"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// Check fails the test if the target breaks a rule. It replays the scripts saved under
// testdata/allocheck/NAME, where NAME is the test's, and then searches for about a second. A new
// failure is shrunk, saved there, and printed with a Go test to paste. A pass logs what it reached.
//
// The variables ALLOCHECK_SEED (a number) and ALLOCHECK_BUDGET (a duration such as 10m) override
// the options Seed, and Budget and MaxOps.
func Check(t *testing.T, target Target, opts ...Option) {
	t.Helper()
	s, err := settings(opts)
	if err == nil {
		err = overrideFromEnvironment(&s)
	}
	if err != nil {
		t.Fatal("allocheck: ", err)
	}
	s.Bubble = func(f func()) { synctest.Test(t, func(*testing.T) { f() }) }
	inner, dir := handle.Target(target).Unwrap(), report.TestDir(t.Name())
	if serveParent(t, inner, &s) {
		return
	}
	if s.Isolate {
		s.Spawn = spawnTest(t, inner, s.Config)
	}
	replaySaved(t, inner, s.Config, dir)

	r, err := searchOrTrace(t.Context(), inner, s)
	if r.Failure != nil {
		t.Fatal("\n" + report.SaveAndDescribe(dir, r.Failure, originOf(&s)))
	}
	if err != nil {
		t.Fatal("allocheck: ", err)
	}
	t.Log(report.Pass(&r, originOf(&s)))
}

func replaySaved(t *testing.T, target machine.Target, c search.Config, dir string) {
	t.Helper()
	paths, err := report.Saved(dir)
	if err != nil {
		t.Fatal("allocheck: ", err)
	}
	for _, path := range paths {
		saved, err := script.ParseFile(path)
		if err != nil {
			t.Fatal("allocheck: ", err)
		}
		r, err := search.Replay(t.Context(), target, c, saved, false)
		if err != nil {
			t.Fatalf("allocheck: replaying %s: %v", path, err)
		}
		if r.Failure != nil {
			t.Fatal("\n" + report.Failure(r.Failure, "replayed from "+path))
		}
	}
}
