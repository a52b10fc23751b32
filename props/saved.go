package props

import (
	"fmt"
	"testing"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// A staleScript is a saved one that has passed without making all its steps.
type staleScript struct{ path, notice string }

type staleScripts []staleScript

// replaySaved ends the test if one of the scripts in dir fails.
func replaySaved(t *testing.T, target machine.Target, c search.Config, dir string) (stale staleScripts) {
	t.Helper()
	paths, err := report.Saved(dir)
	stopOn(t, err)
	for _, path := range paths {
		saved, err := script.ParseFile(path)
		stopOn(t, err)
		r, err := search.Replay(t.Context(), target, c, saved, false)
		switch {
		case err != nil:
			stopOn(t, fmt.Errorf("replaying %s: %w", path, err))
		case r.Failure != nil:
			t.Fatal("\n" + report.Failure(r.Failure, "replayed from "+path))
		case len(r.Stale) > 0:
			stale = append(stale, staleScript{path, report.StaleScript(path, r.Stale)})
		default:
			stateOf(t).madeWhole.Store(path, true)
		}
	}
	return stale
}

// logPass logs the account of a pass. The Checks of one test share a folder, so a script that does not
// suit this target may be that of a later one. With stale scripts, it therefore waits for the test to end.
func (stale staleScripts) logPass(t *testing.T, r *search.Report, origin string) {
	t.Helper()
	if len(stale) == 0 {
		t.Log(report.Pass(r, origin))
		return
	}
	state := stateOf(t)
	t.Cleanup(func() {
		t.Helper()
		var notices []string
		for _, s := range stale {
			if _, whole := state.madeWhole.Load(s.path); !whole {
				notices = append(notices, s.notice)
			}
		}
		r.Reach.Unexercised = append(notices, r.Reach.Unexercised...)
		t.Log(report.Pass(r, origin))
	})
}
