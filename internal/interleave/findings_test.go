package interleave_test

import (
	"context"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/props"
)

func mustContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in\n%s", part, text)
		}
	}
}

const twoAcquires = "capacity 1; 1: a = try-acquire 1; 2: b = try-acquire 1"

//nightly:skip
func TestARaceShrinksToAStoryAndReplays(t *testing.T) {
	needTwin(t)
	r, ran := kindtest.Interleave(t, racy, props.Seed(1), props.MaxOps(enoughOps), props.ShrinkBudget(time.Hour))
	var saved script.Script
	if ran {
		f := mustFind(t, &r, props.RuleOverfull)
		saved = kindtest.Parse(t, strings.TrimPrefix(report.Annotated(f), "allocheck 1\n"))
		if want := kindtest.Parse(t, twoAcquires); len(saved.Schedule.Switches) != 1 || !want.Equal(script.Script{Params: saved.Params, Steps: saved.Steps}) {
			t.Errorf("it has shrunk to\n%v", saved)
		}
		mustContain(t, report.Story(f.Picture.Story), "goroutine 1  TryAcquire(1) stops before toys_test.go:", ":  c.mu.Lock()\ngoroutine 2  TryAcquire(1) -> ok\ngoroutine 1  TryAcquire(1) -> ok")
	}
	again, _ := kindtest.ReplayInterleaved(t, racy, saved)
	if f := mustFind(t, &again, props.RuleOverfull); f.ScheduleMoved || report.Story(f.Picture.Story) != report.Story(r.Failure.Picture.Story) {
		t.Errorf("it replays as\n%s", report.Failure(f))
	}
}

//nightly:skip
func TestAScheduleThatHasMovedIsSearchedAgain(t *testing.T) {
	needTwin(t)
	moved := kindtest.Parse(t, "schedule 900:2; "+twoAcquires)
	t.Run("bug", func(t *testing.T) {
		r, _ := kindtest.ReplayInterleaved(t, racy, moved)
		mustContain(t, report.Failure(mustFind(t, &r, props.RuleOverfull)), "The saved schedule no longer fits")
	})
	t.Run("fixed", func(t *testing.T) {
		if r, _ := kindtest.ReplayInterleaved(t, sound, moved); r.Failure != nil || len(r.Stale) > 0 || r.Tally.Schedules < 2 {
			t.Errorf("%v after %d schedules, and stale: %q", r.Failure, r.Tally.Schedules, r.Stale)
		}
	})
}

//nightly:skip
func TestWithoutTheSchedulerASavedScheduleIsCalledStale(t *testing.T) {
	r, err := props.Replay(t.Context(), racy, kindtest.Parse(t, "schedule 1:2; "+twoAcquires).String())
	if err != nil || r.Failure != nil {
		t.Fatal(r, err)
	}
	mustContain(t, r.Unexercised[0], "one after another", "Interleave")
	if _, err := props.Run(t.Context(), racy, props.Interleave()); err == nil || !strings.Contains(err.Error(), "only with Check") {
		t.Errorf("Run gave %v", err)
	}
}

// overlapping calls f in a TryAcquire that begins while another is under way.
func overlapping(f func()) props.Target {
	return semaphore(func(c *counter, s *props.Semaphore) {
		var inside atomic.Int32
		s.TryAcquire = func(n int64) bool {
			defer inside.Add(-1)
			if inside.Add(1) > 1 {
				f()
			}
			return c.take(n)
		}
	})
}

//nightly:skip
func TestEveryWayToFailIsReported(t *testing.T) {
	needTwin(t)
	for name, c := range map[string]struct {
		f    func()
		rule props.Rule
		says []string
	}{
		"panic":    {func() { panic("met") }, props.RulePanic, []string{"met", "findings_test.go"}},
		"exit":     {func() { os.Exit(3) }, props.RuleCrash, []string{"status 3", "schedule "}},
		"deadlock": {func() { <-make(chan int) }, props.RuleHang, []string{"deadlock: TryAcquire(1) in goroutine", "waits for a channel at findings_test.go"}},
		"unlock":   {func() { new(sync.Mutex).Unlock() }, props.RulePanic, []string{"unlock of unlocked mutex"}},
		"own goroutine": {func() {
			var group sync.WaitGroup
			group.Add(1)
			go func() { panic("met") }()
			group.Wait()
		}, props.RulePanic, []string{"in a goroutine that the target started: met"}},
		"livelock": {func() {
			for never := new(atomic.Bool); !never.Load(); {
				runtime.Gosched()
			}
		}, props.RuleHang, []string{"livelock: ", "still spins at findings_test.go"}},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := kindtest.Interleave(t, overlapping(c.f), props.Seed(1), props.MaxOps(enoughOps), props.ShrinkBudget(0))
			mustContain(t, report.Failure(mustFind(t, &r, c.rule)), c.says...)
		})
	}
}

// Its bug is past a spin of 200 tries, which the scheduler would mostly cut short.
//
//nightly:skip
func TestARaceAfterALongSpinIsFound(t *testing.T) {
	needTwin(t)
	target := semaphore(func(c *counter, s *props.Semaphore) {
		bell := make(chan struct{})
		s.Acquire = func(ctx context.Context, n int64) error {
			for tries := 0; !c.take(n); tries++ {
				if tries >= 200 {
					select {
					case <-bell:
					case <-ctx.Done():
						return ctx.Err()
					}
				}
			}
			return nil
		}
		s.Release = func(n int64) {
			c.give(n)
			select {
			case bell <- struct{}{}:
			default:
			}
		}
	})
	r, _ := kindtest.ReplayInterleaved(t, target, kindtest.Parse(t, "capacity 1; a = try-acquire 1; 1: b = acquire 1; 2: release a"))
	mustFind(t, &r, props.RuleWakeup)
}

// needsTurns panics if the first two calls of TryAcquire take more than so many turns. They need two preemptions for four.
func needsTurns(turns int32) props.Target {
	return semaphore(func(c *counter, s *props.Semaphore) {
		var last, calls, taken atomic.Int32
		s.TryAcquire = func(n int64) bool {
			me := calls.Add(1)
			for range 4 {
				if last.Swap(me) != me && me <= 2 && taken.Add(1) > turns {
					panic("met")
				}
			}
			return c.take(n)
		}
	})
}

//nightly:skip
func TestExhaustiveReachesItsBoundAndNoFurther(t *testing.T) {
	needTwin(t)
	t.Run("two preemptions", func(t *testing.T) {
		r, _ := kindtest.Interleave(t, needsTurns(3), props.Exhaustive(2), props.ShrinkBudget(0))
		mustFind(t, &r, props.RulePanic)
	})
	t.Run("three", func(t *testing.T) {
		r, _ := kindtest.Interleave(t, needsTurns(4), props.Exhaustive(2))
		mustPass(t, &r)
		mustContain(t, report.Pass(&r), "every script of up to 2 steps", "up to 2 preemptions", "instrumented: ")
	})
	t.Run("three, when asked", func(t *testing.T) {
		r, _ := kindtest.Interleave(t, needsTurns(4), props.Exhaustive(2), props.Preemptions(3), props.ShrinkBudget(0))
		mustFind(t, &r, props.RulePanic)
	})
	t.Run("out of budget", func(t *testing.T) {
		r, _ := kindtest.Interleave(t, sound, props.Exhaustive(9), props.MaxOps(300))
		if mustContain(t, report.Pass(&r), "not every script of"); r.Enumerated >= r.EnumeratedWith[0] || r.EnumeratedWith[0] > 3 {
			t.Errorf("it claims the lengths %v", r.EnumeratedWith)
		}
	})
}
