package search_test

import (
	"testing"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// toyLong fails by toyTwoWays's long way, and no cut or smaller number leads from there to toyLeast.
const toyLong = "a = alloc 0; b = alloc 0; c = alloc 0; d = alloc 0; e = alloc 0; f = alloc 0"

// toyTwoWays goes wrong as a toyThat does, and at the sixth block. luck may turn any verdict round.
func toyTwoWays(luck func(m *toyMachine, wrong bool) bool) *toy {
	return &toy{step: func(m *toyMachine, s script.Step) *machine.Violation {
		if wrong := s.Op == blockdef.Alloc && (len(m.live) >= 5 || len(m.live) >= 2 && s.Args[0] >= 100); luck(m, wrong) {
			return toyOverlap()
		}
		return nil
	}}
}

// wantSureAndLeast reduces steps that were seen to fail.
func wantSureAndLeast(t *testing.T, target *toy, steps string) {
	t.Helper()
	s := toyScript(t, steps)
	found := search.Finding{Result: run.Result{Violation: toyOverlap(), Script: s, Given: len(s.Steps)}}
	f, err := search.Reduce(t.Context(), target, search.Config{Seed: 1, ShrinkBudget: racebuild.Patience}, found)
	if err != nil {
		t.Fatal(err)
	}
	if len(f.Script.Steps) != 3 || f.Replayed != f.Replays || f.SharedState {
		t.Errorf("want 3 steps that always fail, got %d that fail in %d of %d replays; shared state: %v", len(f.Script.Steps), f.Replayed, f.Replays, f.SharedState)
	}
}

func TestATryThatFailsByLuckIsNotKept(t *testing.T) {
	// The early ones fall in the systematic passes, and the late ones in the search at random.
	for _, lucky := range []int{5, 6, 7, 8, 2000, 2001} {
		firstSteps := 0
		wantSureAndLeast(t, toyTwoWays(func(m *toyMachine, wrong bool) bool {
			if len(m.live) > 0 {
				return wrong
			}
			firstSteps++
			return firstSteps == lucky
		}), toyLong)
	}
}

func TestAFindingThatFailedByLuckGivesWayToASureOne(t *testing.T) {
	wantSureAndLeast(t, toyTwoWays(func(_ *toyMachine, wrong bool) bool { return wrong }), "a = alloc 0; b = alloc 0")
}

func TestAReplayThatPassesByLuckCostsNoShrinking(t *testing.T) {
	failures := 0
	wantSureAndLeast(t, toyTwoWays(func(_ *toyMachine, wrong bool) bool {
		if wrong {
			failures++
		}
		return wrong && failures > 1
	}), toyLong)
}

func TestReplayRepeatsARace(t *testing.T) {
	for _, shrink := range []bool{false, true} {
		races := 0
		r, err := search.Replay(t.Context(), &toy{race: func(*toyMachine) *machine.Violation {
			if races++; races%5 == 0 {
				return toyOverlap()
			}
			return nil
		}}, search.Config{ShrinkBudget: -1}, toyScript(t, "race 2 1 0"), shrink)
		if err != nil || r.Failure == nil {
			t.Errorf("shrink %v: one race in five fails, and the replay passed: %v", shrink, err)
		}
	}
}
