package props

import (
	"cmp"
	"os"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/nightly/share"
)

var nightlyChecks share.Counter

// joinNightlyRun limits a Check to its part of the budget, if `allocheck nightly` started the test.
// It reports whether the Check is to run.
func joinNightlyRun(t *testing.T, s *handle.Settings) bool {
	t.Helper()
	dir := os.Getenv(share.Variable)
	if _, child := wantedCheck(); dir == "" || child {
		return true
	}
	budget, err := nightlyChecks.Begin(dir, t.Name(), s.Exhaustive > 0 || s.Trace != nil, time.Now())
	if err != nil {
		t.Fatalf("allocheck: %s: %v", share.Variable, err)
	}
	if budget == 0 {
		nextCheck(t, s) // the child of a later Check counts this one
	}
	s.Budget = min(cmp.Or(s.Budget, budget), budget)
	return budget > 0
}
