package machine

import (
	"slices"
	"testing"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/script"
)

func TestAFoldHoldsTheVeryStepsThatWentIn(t *testing.T) {
	for seed := range uint64(200) {
		rand := rng.New(seed, 0)
		var f folder
		var want, got []MadeStep
		for range 1 + rand.Intn(4) {
			cycle := make([]MadeStep, rand.Spread(1, script.LongestCycle))
			for i := range cycle {
				cycle[i] = MadeStep{script.Step{Op: script.Op(1 + rand.Intn(2)), Name: script.Name(1000 + rand.Intn(3))}, Done, int64(rand.Intn(4) - 1)}
			}
			for i := range int(rand.Spread(1, 900)) {
				want = append(want, cycle[i%len(cycle)].In(uint64(i/len(cycle))))
				f.add(want[len(want)-1])
			}
		}
		for _, s := range f.result().Stretches {
			for round := range s.Count {
				for _, m := range s.Steps {
					got = append(got, m.In(round))
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: %d steps went in, and %d others came out", seed, len(want), len(got))
		}
	}
}

func TestAFoldKeepsNoStepsThatDoNotRepeat(t *testing.T) {
	var f folder
	for i := range uint64(2 * mostKept) {
		f.add(MadeStep{Step: script.Step{Args: Limits{i}}})
	}
	if fold := f.result(); !fold.Irregular || len(fold.Stretches) > 0 {
		t.Errorf("Irregular is %t, with %d stretches", fold.Irregular, len(fold.Stretches))
	}
}
