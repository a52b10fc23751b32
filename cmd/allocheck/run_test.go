package main

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The second target would take an hour, so the test ends only if the first one's script appears meanwhile.
func TestAFailureIsSavedWhileLaterTargetsRun(t *testing.T) {
	dir := t.TempDir()
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		defer interrupt()
		for saved := []string(nil); len(saved) == 0 && ctx.Err() == nil; time.Sleep(time.Millisecond) {
			saved, _ = filepath.Glob(filepath.Join(dir, "*.ops")) // the pattern is well formed
		}
	}()
	r := runCommand(ctx, "", "run", "defect/realloc-overlap", "bestfit", "--seed", "1", "--budget", "1h", "--parallel", "1", "--save", dir)
	if saved, err := filepath.Glob(filepath.Join(dir, "*.ops")); err != nil || len(saved) != 1 || r.status != exitFound {
		t.Errorf("saved %q, %v: %+v", saved, err, r)
	}
}

func TestTheRowOfAPassHasWhatWasIgnoredAndNotTested(t *testing.T) {
	args := []string{"run", "defect/realloc-overlap", "--seed", "1", "--max-ops", "50000", "--parallel", "1", "--ignore", "overlap,content"}
	if got := runCommand(t.Context(), "", append(args, "--json")...).targets(t, exitClean); got[0].Ignored["overlap"] == 0 {
		t.Errorf("%+v", got)
	}
	for want, args := range map[string][]string{"; ignored: ": args, "never exercised: ": {"run", "treap", "--seed", "1", "--max-ops", "1"}} {
		if r := runCommand(t.Context(), "", args...); r.status != exitClean || !strings.Contains(strings.Split(r.stdout, "\n")[1], want) {
			t.Errorf("no %q in the row: %+v", want, r)
		}
	}
}
