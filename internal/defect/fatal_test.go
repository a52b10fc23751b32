//go:build unix

package defect_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/isolate"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

func init() {
	isolate.Register("defect", func(name string) (machine.Target, error) {
		all := defect.All()
		return handle.Target(all[slices.IndexFunc(all, func(d defect.Defect) bool { return d.Name == name })].Target).Unwrap(), nil
	})
}

// Shrinking these takes seconds, so that is left to .ci/checks/isolate.
func TestFatalDefectsAreFoundInIsolation(t *testing.T) {
	for _, d := range defect.All() {
		if !d.Fatal {
			continue
		}
		t.Run(d.Name, func(t *testing.T) {
			t.Parallel()
			// A short timeout finds a hang quickly, but on a loaded machine it may also take a step that is
			// only delayed for one. So a wrong answer counts only with the longer timeout.
			timeouts := []time.Duration{racebuild.Patience}
			if slices.Contains(d.Rules, props.RuleHang) {
				timeouts = []time.Duration{50 * time.Millisecond, 30 * time.Second}
			}
			var err error
			for _, timeout := range timeouts {
				if err = findInIsolation(t.Context(), d, timeout); err == nil {
					return
				}
			}
			t.Error(err)
		})
	}
}

// findInIsolation returns an error unless a child process finds d, by one of its rules and with a stack.
func findInIsolation(ctx context.Context, d defect.Defect, timeout time.Duration) error {
	command := isolate.Command{Kind: "defect", Argument: d.Name, Memory: 32 << 20}
	x, err := command.Spawner(ctx, handle.Target(d.Target).Unwrap(), search.Config{StepTimeout: timeout})()
	if err != nil {
		return err
	}
	defer x.Close() //nolint:errcheck // it has no error to give
	for batch := (search.Batch{Seed: 1, MaxRuns: 100}); batch.First < 2000; batch.First += 100 {
		r, err := x.Execute(ctx, search.Job{Batch: &batch})
		switch v := r.Violation; {
		case err != nil:
			return err
		case v == nil:
		case !slices.Contains(d.Rules, props.Rule(v.Rule)), len(r.Script.Steps) < d.Shortest, v.Stack == "":
			return fmt.Errorf("want one of %v with a stack, got %+v in\n%v", d.Rules, v, r.Script)
		default:
			return nil
		}
	}
	return errors.New("not found")
}
