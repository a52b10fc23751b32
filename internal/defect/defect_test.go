package defect

import (
	"slices"
	"testing"

	"github.com/allocheck/allocheck/internal/racebuild"
	"github.com/allocheck/allocheck/props"
)

func TestBasesPass(t *testing.T) {
	for _, base := range Bases() {
		t.Run(base.Name, func(t *testing.T) {
			t.Parallel()
			props.Check(t, base.Target, props.Seed(1), props.MaxOps(20_000))
		})
	}
}

func TestDefectsAreFoundAndShrunk(t *testing.T) {
	for _, d := range All() {
		t.Run(d.Name, func(t *testing.T) {
			if d.Fatal || d.Racy && racebuild.Enabled {
				t.Skip("it would end this process")
			}
			shrinking := racebuild.Patience
			if d.Racy {
				shrinking = 0 // how far a race shrinks is a matter of chance
			} else {
				t.Parallel()
			}
			r, err := props.Run(t.Context(), d.Target, props.Seed(1), props.MaxOps(20_000_000), props.ShrinkBudget(shrinking))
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
			if d.Racy {
				return
			}
			if shortest := d.ShortestFor(f.Rule); 4*f.Steps > 5*shortest {
				t.Errorf("the shortest known script has %d steps, and this one %d:\n%v", shortest, f.Steps, f)
			}
			again, err := props.Replay(t.Context(), d.Target, f.Script)
			if err != nil || again.Failure == nil || again.Failure.Rule != f.Rule {
				t.Errorf("the script does not replay: %v, %v\n%v", again, err, f)
			}
		})
	}
}
