package defect

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/props"
)

var shrink = flag.Bool("shrink", false, "also shrink each defect, and hold it to its shortest known script")

// No target that is checked in this process hangs, so a step that is only delayed must not pass for one.
var noTimeout = props.StepTimeout(racebuild.Patience)

func TestBasesPass(t *testing.T) {
	for _, base := range Bases() {
		t.Run(base.Name, func(t *testing.T) {
			t.Parallel()
			props.Check(t, base.Target, props.Seed(1), props.MaxOps(20_000), noTimeout)
		})
	}
}

func TestDefectsAreFound(t *testing.T) {
	for _, d := range All() {
		if d.Fatal || d.Racy {
			continue // each has a test of its own
		}
		t.Run(d.Name, func(t *testing.T) {
			t.Parallel()
			var shrinking time.Duration
			if *shrink {
				shrinking = racebuild.Patience
			}
			r, err := props.Run(t.Context(), d.Target, props.Seed(1), props.MaxOps(20_000_000), props.ShrinkBudget(shrinking), noTimeout)
			if err != nil {
				t.Fatal(err)
			}
			f := r.Failure
			if f == nil {
				t.Fatalf("not found: %v", r)
			}
			if !slices.Contains(d.Rules, f.Rule) {
				t.Fatalf("want one of the rules %v, got\n%v", d.Rules, f)
			}
			if shrinking == 0 {
				return
			}
			if shortest := d.ShortestFor(f.Rule); 4*f.Steps > 5*shortest {
				t.Errorf("the shortest known script has %d steps, and this one %d:\n%v", shortest, f.Steps, f)
			}
			again, err := props.Replay(t.Context(), d.Target, f.Script, noTimeout)
			if err != nil || again.Failure == nil || again.Failure.Rule != f.Rule {
				t.Errorf("the script does not replay: %v, %v\n%v", again, err, f)
			}
		})
	}
}
