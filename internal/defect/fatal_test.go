//go:build unix

package defect_test

import (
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
			target, c := handle.Target(d.Target).Unwrap(), search.Config{StepTimeout: racebuild.Patience}
			if slices.Contains(d.Rules, props.RuleHang) {
				c.StepTimeout = 50 * time.Millisecond
			}
			x, err := isolate.Command{Kind: "defect", Argument: d.Name, Memory: 32 << 20}.Spawner(t.Context(), target, c)()
			if err != nil {
				t.Fatal(err)
			}
			defer x.Close() //nolint:errcheck // it has no error to give
			for batch := (search.Batch{Seed: 1, MaxRuns: 100}); batch.First < 2000; batch.First += 100 {
				r, err := x.Execute(t.Context(), search.Job{Batch: &batch})
				if err != nil {
					t.Fatal(err)
				}
				if v := r.Violation; v != nil {
					if !slices.Contains(d.Rules, props.Rule(v.Rule)) || len(r.Script.Steps) < d.Shortest || v.Stack == "" {
						t.Errorf("want one of %v with a stack, got %+v in\n%v", d.Rules, v, r.Script)
					}
					return
				}
			}
			t.Error("not found")
		})
	}
}
