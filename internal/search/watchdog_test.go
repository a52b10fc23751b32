package search_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// These tests run on synctest's clock, so they take no time and do not depend on the machine's load.

func waitsForEver(t *testing.T) *machine.Violation {
	<-t.Context().Done()
	return nil
}

func TestAHangIsShrunkAndLeavesFewGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stuck atomic.Int64
		f := toyFailure(t, toyThat(func() *machine.Violation { stuck.Add(1); return waitsForEver(t) }), search.Config{}, machine.RuleHang)
		if !strings.Contains(f.Message, "within 5s") || !strings.Contains(f.Advice, "Isolate") || !strings.Contains(f.Stack, "waitsForEver") {
			t.Errorf("%+v", f)
		}
		if f.Replays != 1 || f.Replayed != 1 || stuck.Load() > 12 {
			t.Errorf("it replayed %d times of %d, and left %d goroutines", f.Replayed, f.Replays, stuck.Load())
		}
	})
}

func TestAHangShowsTheGoroutinesThatItWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := toyFailure(t, toyThat(func() *machine.Violation {
			done := make(chan *machine.Violation, 1)
			go func() { done <- waitsForEver(t) }()
			return <-done
		}), search.Config{}, machine.RuleHang)
		if !strings.Contains(f.Stack, "waitsForEver") {
			t.Error(f.Stack)
		}
	})
}

func TestAHangThatDoesNotRepeatSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hung atomic.Bool
		f := toySearch(t.Context(), t, toyThat(func() *machine.Violation {
			if hung.Swap(true) {
				return nil
			}
			return waitsForEver(t)
		}), search.Config{}).Failure
		if f == nil || f.Rule != machine.RuleHang || f.Replays == 0 || f.Replayed != 0 {
			t.Fatalf("%+v", f)
		}
	})
}

func TestAStepThatIsAlwaysTooSlowIsAHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := toyThat(func() *machine.Violation { time.Sleep(150 * time.Millisecond); return nil })
		toyFailure(t, slow, search.Config{StepTimeout: 100 * time.Millisecond}, machine.RuleHang)
		time.Sleep(time.Second)
	})
}

func TestAStepThatWasDelayedOnceIsNoHang(t *testing.T) {
	c := search.Config{StepTimeout: 100 * time.Millisecond, MaxOps: 2000}
	steps := toyScript(t, toyLeast+"; d = alloc 1")
	for name, run := range map[string]func(*testing.T, *toy) bool{
		"Search": func(t *testing.T, target *toy) bool {
			r := toySearch(t.Context(), t, target, c)
			return r.Failure == nil && r.Tally.Ops >= c.MaxOps
		},
		"Replay": func(t *testing.T, target *toy) bool {
			r, err := search.Replay(t.Context(), target, c, steps, false)
			return err == nil && r.Failure == nil && r.Tally.Ops == 8
		},
		"Play": func(t *testing.T, target *toy) bool {
			r, err := toyRunner(t, target, c).Play(t.Context(), script.Params{}, machine.StepSource(steps.Steps), run.Options{})
			return err == nil && r.Violation == nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var held atomic.Bool
				target := toyThat(func() *machine.Violation {
					if !held.Swap(true) {
						time.Sleep(3 * c.StepTimeout)
					}
					return nil
				})
				if !run(t, target) || !held.Load() || target.open.Load() != 0 {
					t.Errorf("held up: %v; left open: %d", held.Load(), target.open.Load())
				}
			})
		})
	}
}

func TestALongStepWithHeartbeatsIsNoHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		target := &toy{step: func(m *toyMachine, _ script.Step) *machine.Violation {
			for range 10 {
				time.Sleep(run.DefaultStepTimeout / 2)
				m.env.Heartbeat()
			}
			return nil
		}}
		if f := toySearch(t.Context(), t, target, search.Config{MaxOps: 5}).Failure; f != nil {
			t.Fatal(f)
		}
	})
}

func TestAnAbortThatHangsIsTriedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var aborts atomic.Int64
		target := toyThat(toyOverlap)
		target.aborted = func() { aborts.Add(1); _ = waitsForEver(t) }
		if toyFailure(t, target, search.Config{}, blockdef.RuleOverlap); aborts.Load() > 2 {
			t.Errorf("%d aborts, where the search and the shrinker may have one each", aborts.Load())
		}
	})
}

func TestIgnoredHangsEndTheSearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stuck atomic.Int64
		target := toyThat(func() *machine.Violation { stuck.Add(1); return waitsForEver(t) })
		r, _ := search.Search(t.Context(), target, search.Config{Seed: 1, MaxOps: 1e9, Ignore: []machine.Rule{machine.RuleHang}})
		if r.Failure != nil || r.Tally.Dropped != 8 || stuck.Load() != 8 {
			t.Errorf("%v; %d runs dropped, %d goroutines left", r.Failure, r.Tally.Dropped, stuck.Load())
		}
	})
}

func TestCancellingDoesNotWaitForAStuckCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		start := time.Now()
		target := toyThat(func() *machine.Violation { cancel(); return waitsForEver(t) })
		r, _ := search.Search(ctx, target, search.Config{Seed: 1, MaxOps: 1e9, StepTimeout: time.Hour})
		if r.Failure != nil || !r.Interrupted || time.Since(start) > 2*time.Second {
			t.Errorf("%+v after %v", r, time.Since(start))
		}
	})
}

func TestTheBudgetEndsASlowRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		target := &toy{step: func(*toyMachine, script.Step) *machine.Violation { time.Sleep(time.Second); return nil }}
		r := toySearch(t.Context(), t, target, search.Config{Budget: time.Minute})
		// It may have eight blocks to free.
		if r.Failure != nil || r.Elapsed < time.Minute || r.Elapsed > time.Minute+9*time.Second || target.open.Load() != 0 {
			t.Errorf("%+v", r)
		}
	})
}
