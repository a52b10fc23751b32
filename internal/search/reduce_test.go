package search_test

import (
	"testing"

	"testing/synctest"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// Where a test counts on some number of tries, it runs on synctest's clock, which stands still while they are made.

func TestAFlakyFailureIsShrunkAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for seed := range uint64(10) {
			chance := rng.New(seed, 0)
			f := toyFailure(t, toyThat(func() *machine.Violation {
				if chance.OneIn(4) {
					return toyOverlap()
				}
				return nil
			}), search.Config{}, blockdef.RuleOverlap)
			if f.Replays < 20 || f.Replayed == 0 || f.Replayed > f.Replays*3/4 || f.SharedState {
				t.Errorf("seed %d: one try in four fails, and it says %d of %d; shared state: %v", seed, f.Replayed, f.Replays, f.SharedState)
			}
		}
	})
}

func TestARaceThatHidesForAWhileIsStillShrunk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		alone := 0
		f := toySearch(t.Context(), t, &toy{race: func(m *toyMachine) *machine.Violation {
			if len(m.live) == 0 {
				alone++
			}
			if len(m.live) > 2 || alone > 200 {
				return toyOverlap()
			}
			return nil
		}}, search.Config{}).Failure
		if f == nil || f.ShrunkFrom < 4 || len(f.Script.Steps) != 1 {
			t.Errorf("%+v", f)
		}
	})
}

func TestWithoutAShrinkBudgetAFailureStaysAsFound(t *testing.T) {
	f := toySearch(t.Context(), t, toyThat(toyOverlap), search.Config{ShrinkBudget: -1}).Failure
	if f == nil || len(f.Script.Steps) != f.ShrunkFrom || f.Replayed == 0 {
		t.Errorf("%+v", f)
	}
}

func TestStateThatSurvivesAnInstanceIsPointedOut(t *testing.T) {
	// Each says whether the nth call to the target, over all instances, goes wrong.
	for name, wrong := range map[string]func(n int) bool{
		"for good, in the first run": func(n int) bool { return n >= 3 },
		"for good, in a later run":   func(n int) bool { return n >= 3000 },
		"once":                       func(n int) bool { return n == 3000 },
		"now and then":               func(n int) bool { return n%3000 == 0 },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				calls := 0
				f := toySearch(t.Context(), t, &toy{step: func(*toyMachine, script.Step) *machine.Violation {
					if calls++; wrong(calls) {
						return toyOverlap()
					}
					return nil
				}}, search.Config{}).Failure
				if f == nil || !f.SharedState && f.Replayed == f.Replays {
					t.Errorf("the script would pass in a new process, and nothing says so: %+v", f)
				}
			})
		})
	}
}

func TestAPoolThatOneRunSpoilsForTheNextIsPointedOut(t *testing.T) {
	spoilt := false
	f := toySearch(t.Context(), t, &toy{step: func(m *toyMachine, s script.Step) *machine.Violation {
		if spoilt && len(m.live) == 0 && s.Args[0] >= 10 {
			return blockdef.RuleZeroed.Broke("a dirty buffer")
		}
		spoilt = spoilt || len(m.live) == 8
		return nil
	}}, search.Config{}).Failure
	if f == nil || !f.SharedState {
		t.Errorf("%+v", f)
	}
}
