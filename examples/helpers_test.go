package examples_test

import (
	"flag"
	"testing"
	"time"

	"github.com/allocheck/allocheck/props"
)

var old = flag.Bool("old", false, "the tests are built with -modfile=old.mod, which pins versions whose bugs have since been mended")

// mustFind checks that the harness finds a known bug by itself, and shrinks it to so many steps.
// A test of your own would call props.Check, and fail.
func mustFind(t *testing.T, target props.Target, rule props.Rule, steps int, opts ...props.Option) *props.Failure {
	t.Helper()
	opts = append([]props.Option{props.Seed(1), props.MaxOps(100_000), props.ShrinkBudget(5 * time.Minute)}, opts...)
	report, err := props.Run(t.Context(), target, opts...)
	if err != nil {
		t.Fatal(err)
	}
	if f := report.Failure; f == nil || f.Rule != rule || f.Steps > steps {
		t.Fatalf("want the rule %s broken in at most %d steps, got:\n%v", rule, steps, report)
	}
	t.Log("\n", report.Failure)
	return report.Failure
}

// seeded makes a check the same on every run. ALLOCHECK_SEED and ALLOCHECK_BUDGET override it.
var seeded = []props.Option{props.Seed(1), props.MaxOps(100_000)}
