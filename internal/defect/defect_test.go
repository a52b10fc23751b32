package defect

import (
	"flag"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

var shrink = flag.Bool("shrink", false, "also shrink each defect, and hold it to its shortest known script")

var virtual = flag.Bool("virtual", false, "search on the virtual clock, as Check does, where a waiter that never wakes costs no time")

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

// shrunk holds each defect's shrunk failure by name, since two tests need it.
var shrunk sync.Map

func find(t *testing.T, d Defect, shrink bool) *search.Failure {
	if f, ok := shrunk.Load(d.Name); ok {
		return f.(*search.Failure)
	}
	c := search.Config{Seed: 1, MaxOps: 20_000_000, ShrinkBudget: -1, StepTimeout: racebuild.Patience}
	if shrink {
		c.ShrinkBudget = racebuild.Patience
	}
	// Under the race detector, a Reset beside a waiter is made only on the virtual clock.
	if *virtual || racebuild.Enabled {
		c.Bubble = func(f func()) { synctest.Test(t, func(*testing.T) { f() }) }
	}
	r, err := search.Search(t.Context(), handle.Target(d.Target).Unwrap(), c)
	if err != nil || r.Failure == nil {
		t.Fatalf("%s is not found in %d steps: %v", d.Name, r.Tally.Ops, err)
	}
	if shrink {
		shrunk.Store(d.Name, r.Failure)
	}
	return r.Failure
}

func TestDefectsAreFound(t *testing.T) {
	for _, d := range All() {
		if d.Fatal || d.Racy || d.Deep {
			continue // each has a test of its own
		}
		t.Run(d.Name, func(t *testing.T) {
			t.Parallel()
			f := find(t, d, *shrink)
			rule, steps := props.Rule(f.Rule), len(f.Script.Steps)
			if !slices.Contains(d.Rules, rule) {
				t.Fatalf("want one of the rules %v, got\n%v", d.Rules, report.Failure(f))
			}
			if !*shrink {
				return
			}
			if shortest := d.ShortestFor(rule); 4*steps > 5*shortest {
				t.Errorf("the shortest known script has %d steps, and this one %d:\n%v", shortest, steps, report.Failure(f))
			}
			again, err := props.Replay(t.Context(), d.Target, f.Script.String(), noTimeout)
			if err != nil || again.Failure == nil || again.Failure.Rule != rule {
				t.Errorf("the script does not replay: %v, %v\n%v", again, err, report.Failure(f))
			}
		})
	}
}
