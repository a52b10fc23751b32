package queues_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

// play runs steps on either clock.
func play(t *testing.T, target props.Target, virtual bool, timeout time.Duration, steps string) search.Report {
	t.Helper()
	s, err := script.Parse("script", strings.NewReader("allocheck 1\n"+strings.ReplaceAll(steps, "; ", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	c := search.Config{StepTimeout: timeout}
	if virtual {
		c.Bubble = func(f func()) { synctest.Test(t, func(*testing.T) { f() }) }
	}
	runner, err := search.NewInProcess(handle.Target(target).Unwrap(), c.Run())
	if err != nil {
		t.Fatal(err)
	}
	r, err := runner.Execute(t.Context(), search.Job{Script: s, Explain: true})
	if err != nil {
		t.Fatal(err)
	}
	report := search.Report{Tally: r.Tally, Reach: r.Tally.Reach(runner.Spec())}
	if r.Violation != nil {
		report.Failure = &search.Failure{Violation: *r.Violation, Script: r.Script, Picture: r.Picture}
	}
	return report
}

func onBothClocks(t *testing.T, test func(t *testing.T, virtual bool)) {
	t.Run("real", func(t *testing.T) { test(t, false) })
	t.Run("virtual", func(t *testing.T) { test(t, true) })
}

func TestCorrectQueuesPass(t *testing.T) {
	for _, s := range zoo {
		t.Run(s.name, func(t *testing.T) {
			props.Check(t, s.target(), props.Seed(1), props.MaxOps(1500))
			if r, err := props.Run(t.Context(), s.target(), props.Seed(2), props.MaxOps(1000)); err != nil || r.Failure != nil {
				t.Fatal(r, err)
			}
			onBothClocks(t, func(t *testing.T, virtual bool) {
				if f := play(t, s.target(), virtual, 0, "capacity 2; try-push; race 3 12 1; burst 4 3 2; close-race 3 8 3").Failure; f != nil {
					t.Fatal(f)
				}
			})
		})
	}
}

// Parallel tests that keep the cores busy make every yield take whole time slices.
func TestBusyNeighboursAreNoHang(t *testing.T) {
	var stop atomic.Bool
	defer stop.Store(true)
	for range 2 * runtime.GOMAXPROCS(0) {
		go func() {
			for !stop.Load() {
				continue
			}
		}()
	}
	for _, s := range zoo {
		if s.name != "channel" && !strings.HasSuffix(s.name, "sleeping") {
			continue
		}
		for _, virtual := range []bool{false, true} {
			if f := play(t, s.target(), virtual, 0, "capacity 1; race 2 32 1; close-race 2 32 1").Failure; f != nil {
				t.Errorf("%s, virtual clock %v: %v", s.name, virtual, f)
			}
		}
	}
}

// A waiter that cannot be cancelled is helped out by the usher, and may be gone before the usher is.
func TestTheUsherIsNotTakenForAWaiter(t *testing.T) {
	for _, s := range zoo {
		if !s.promises.NoCancel {
			continue
		}
		for seed := range 4 {
			if f := play(t, s.target(), true, 0, fmt.Sprint("capacity 1; race 2 256 ", seed)).Failure; f != nil {
				t.Fatalf("%s: %v", s.name, f)
			}
		}
	}
}

// changed is a channel with one thing wrong, or unusual.
func changed(p props.QueuePromises, change func(q *props.Queue)) props.Target {
	return specimen{promises: p, open: func(capacity int) props.Queue {
		q := channel(capacity)
		change(&q)
		return q
	}}.target()
}

var everything = props.QueuePromises{Concurrent: true, CloseDrains: true}

func TestEachMistakeIsNamed(t *testing.T) {
	boom := errors.New("boom")
	deaf := func(q *props.Queue) {
		pop := q.Pop
		q.Pop = func(context.Context) (uint64, error) { return pop(context.Background()) }
	}
	for _, c := range []struct {
		steps, want string
		change      func(q *props.Queue)
	}{
		{"try-pop", "error: TryPop failed on an open queue: boom", func(q *props.Queue) {
			q.TryPop = func() (uint64, bool, error) { return 0, false, boom }
		}},
		{"try-push; try-pop", "lost: TryPop said empty, and the queue holds 1 of 1", func(q *props.Queue) {
			q.TryPop = func() (uint64, bool, error) { return 0, false, nil }
		}},
		{"try-push; a = push", "overfull: Push(2) succeeded, and the queue already held 1 of 1", func(q *props.Queue) {
			q.Push = func(context.Context, uint64) error { return nil }
		}},
		{"close; a = push", "closed: Push(1) succeeded after Close", func(q *props.Queue) {
			q.Close = func() error { return nil }
		}},
		{"a = pop; close", "wakeup: Pop, the waiter a, still waits after Close", func(q *props.Queue) {
			q.Close = func() error { return nil }
		}},
		{"a = pop; try-push", "wakeup: Pop, the waiter a, still waits, and the queue holds 1 of 1", func(q *props.Queue) {
			q.Pop = receiver(nil)
		}},
		{"a = push", "wakeup: Push(1) still waits, and the queue holds 0 of 1", func(q *props.Queue) { q.Push = sender(nil) }},
		{"a = pop; cancel a", "cancel: Pop, the waiter a, still waits after its context has ended", deaf},
		{"pop-cancelled", "cancel: Pop still waits after its context has ended", deaf},
		{"a = push", "panic: boom", func(q *props.Queue) { q.Push = func(context.Context, uint64) error { panic(boom) } }},
		{"race 2 64 0", "panic: boom", func(q *props.Queue) { q.TryPush, q.Push = nil, func(context.Context, uint64) error { panic(boom) } }},
		{"try-push", "panic: the target ended its goroutine", func(q *props.Queue) {
			q.TryPush = func(uint64) (bool, error) { runtime.Goexit(); return false, nil }
		}},
		{"try-push", "hang: ", func(q *props.Queue) { q.TryPush = func(uint64) (bool, error) { select {} } }},
		{"", "validate: boom", func(q *props.Queue) { q.Validate = func() error { return boom } }},
		{"", "close: boom", func(q *props.Queue) { q.Close = func() error { return boom } }},
		{"action trim 7", "action: trim(7): boom", func(q *props.Queue) {
			q.Extra = []props.Action{{Name: "trim", Run: func(uint64) error { return boom }}}
		}},
	} {
		t.Run(c.want, func(t *testing.T) {
			onBothClocks(t, func(t *testing.T, virtual bool) {
				timeout := time.Duration(0)
				if rule, _, _ := strings.Cut(c.want, ":"); rule == "hang" || !virtual && (rule == "wakeup" || rule == "cancel") {
					timeout = 200 * time.Millisecond
					t.Parallel()
				}
				f := play(t, changed(everything, c.change), virtual, timeout, "capacity 1; "+c.steps).Failure
				if f == nil || !strings.HasPrefix(f.String(), c.want) {
					t.Errorf("got %v", f)
				}
			})
		})
	}
}

// Such a counter does harm only as it wraps, with several items in, at a capacity that is no power of two.
func TestACounterOfSixteenBitsIsFound(t *testing.T) {
	if racebuild.Enabled {
		t.Skip("it has one goroutine, and the detector makes it slow")
	}
	target := specimen{open: func(capacity int) props.Queue {
		var head, tail uint16
		items := make([]uint64, capacity)
		return props.Queue{
			TryPush: func(v uint64) (ok bool, _ error) {
				if ok = int(tail-head) < capacity; ok {
					items[int(tail)%capacity], tail = v, tail+1
				}
				return ok, nil
			},
			TryPop: func() (v uint64, ok bool, _ error) {
				if ok = head != tail; ok {
					v, head = items[int(head)%capacity], head+1
				}
				return v, ok, nil
			},
		}
	}}.target()
	if r, err := props.Run(t.Context(), target, props.Seed(1), props.MaxOps(1_000_000), props.ShrinkBudget(0)); err != nil || r.Failure == nil {
		t.Error(r, err)
	}
}

// The cheap rules alone must see an item that goes astray in the middle of a burst.
func TestBurstsKeepBooks(t *testing.T) {
	for want, third := range map[string]func(q props.Queue, v uint64, held *uint64) (bool, error){
		"lost": func(props.Queue, uint64, *uint64) (bool, error) { return true, nil },
		"phantom": func(q props.Queue, v uint64, _ *uint64) (bool, error) {
			_, err := q.TryPush(v)
			return false, err
		},
		"order": func(_ props.Queue, v uint64, held *uint64) (bool, error) { *held = v; return true, nil },
	} {
		t.Run(want, func(t *testing.T) {
			p := props.QueuePromises{Concurrent: true, Unbounded: true, SpuriousFail: true, MaxProducers: 1}
			target := specimen{promises: p, open: func(int) props.Queue {
				q, pushes, held := monitor(1<<30, false), 0, uint64(0)
				return props.Queue{TryPop: q.TryPop, TryPush: func(v uint64) (bool, error) {
					if pushes++; pushes == 3 {
						return third(q, v, &held)
					}
					ok, err := q.TryPush(v)
					if pushes == 4 && held != 0 {
						return q.TryPush(held)
					}
					return ok, err
				}}
			}}.target()
			f := play(t, target, true, 0, "burst 2 8 1").Failure
			if f == nil || string(f.Rule) != want && (want != "phantom" || f.Rule != queuedef.RuleFull) {
				t.Fatalf("got %v", f)
			}
			if !slices.ContainsFunc(f.Picture.Calls, func(c machine.Call) bool { return c.Blamed && strings.HasPrefix(c.Text, "TryP") }) {
				t.Errorf("no call is blamed among %d", len(f.Picture.Calls))
			}
		})
	}
}

func TestPictureHasALaneForEachWaiter(t *testing.T) {
	target := changed(everything, func(q *props.Queue) { q.Close = func() error { return nil } })
	f := play(t, target, true, 0, "capacity 1; a = pop; b = pop; cancel a; close").Failure
	want := []machine.Call{
		{Goroutine: 1, Start: 1, End: 5, Text: `Pop -> error "context canceled"`},
		{Goroutine: 2, Start: 2, End: -1, Text: "Pop", Blamed: true},
		{Goroutine: 0, Start: 3, End: 4, Text: "cancel Pop"},
		{Goroutine: 0, Start: 6, End: 7, Text: "Close"},
	}
	if f == nil || !slices.Equal(f.Picture.Calls, want) {
		t.Fatalf("got %+v", f)
	}
}

func TestASpinnerIsToldOfRealTime(t *testing.T) {
	var spinning atomic.Bool
	spinning.Store(true)
	defer spinning.Store(false)
	target := changed(everything, func(q *props.Queue) {
		q.Pop = func(context.Context) (uint64, error) {
			for spinning.Load() {
				runtime.Gosched()
			}
			return 0, errClosed
		}
	})
	f := play(t, target, true, 100*time.Millisecond, "a = pop").Failure
	if f == nil || f.Rule != machine.RuleHang || !strings.Contains(f.Advice, "RealTime") {
		t.Fatalf("got %+v", f)
	}
}

// The promises limit the calls that are made, which a target that counts them can tell.
func TestPromisesAreKept(t *testing.T) {
	for name, p := range map[string]props.QueuePromises{
		"one call at a time":            {},
		"one producer, three consumers": {Concurrent: true, MaxProducers: 1, MaxConsumers: 3},
		"two producers, one consumer":   {Concurrent: true, MaxProducers: 2, MaxConsumers: 1, NoCancel: true},
	} {
		t.Run(name, func(t *testing.T) {
			target := changed(p, func(q *props.Queue) { watch(t, p, q) })
			props.Check(t, target, props.Seed(3), props.MaxOps(2000))
			if f := play(t, target, true, 0, "race 8 16 1; burst 8 3 1; close; try-push").Failure; f != nil {
				t.Fatal(f)
			}
		})
	}
}

func watch(t *testing.T, p props.QueuePromises, q *props.Queue) {
	var (
		inner               = *q
		pushes, pops, ended atomic.Int32
	)
	enter := func(count *atomic.Int32, most int) func() {
		if int(count.Add(1)) > max(most, 1) || !p.Concurrent && pushes.Load()+pops.Load() > 1 || ended.Load() > 0 {
			t.Errorf("%d pushes and %d pops at once, after %d calls of Close", pushes.Load(), pops.Load(), ended.Load())
		}
		return func() { count.Add(-1) }
	}
	q.TryPush = func(v uint64) (bool, error) { defer enter(&pushes, p.MaxProducers)(); return inner.TryPush(v) }
	q.TryPop = func() (uint64, bool, error) { defer enter(&pops, p.MaxConsumers)(); return inner.TryPop() }
	q.Push = func(ctx context.Context, v uint64) error {
		defer enter(&pushes, p.MaxProducers)()
		return inner.Push(ctx, v)
	}
	q.Pop = func(ctx context.Context) (uint64, error) { defer enter(&pops, p.MaxConsumers)(); return inner.Pop(ctx) }
	q.Close = func() error {
		if ended.Add(1) > 1 || pushes.Load()+pops.Load() > 0 {
			t.Error("Close came twice, or before the end")
		}
		return nil
	}
}

func TestIgnoredLenLetsTheRunGoOn(t *testing.T) {
	target := changed(props.QueuePromises{}, func(q *props.Queue) { q.Len = func() int { return -1 } })
	r, err := props.Run(t.Context(), target, props.Seed(1), props.MaxOps(2000), props.Ignore(props.RuleLen))
	if err != nil || r.Failure != nil || r.Steps["close"] != r.Runs || r.Steps["len"] == 0 {
		t.Fatal(r, err)
	}
}

func TestSenselessDescriptions(t *testing.T) {
	same := func(*props.Queue) {}
	extra := func(actions ...props.Action) func(*props.Queue) { return func(q *props.Queue) { q.Extra = actions } }
	run := func(uint64) error { return nil }
	type promises = props.QueuePromises
	for want, target := range map[string]props.Target{
		"open function is nil":           props.ForQueue(promises{}, nil),
		"capacity 3 (MinCapacity":        props.ForQueue(promises{MinCapacity: 3, MaxCapacity: 3}, func(int) (props.Queue, error) { return props.Queue{}, errClosed }),
		"MinCapacity is -1":              changed(promises{MinCapacity: -1}, same),
		"MaxCapacity is -1":              changed(promises{MaxCapacity: -1}, same),
		"MinCapacity is 5, above MaxCap": changed(promises{MinCapacity: 5, MaxCapacity: 4}, same),
		"MaxConsumers is -2":             changed(promises{Concurrent: true, MaxConsumers: -2}, same),
		"MaxProducers needs Concurrent":  changed(promises{MaxProducers: 1}, same),
		"MaxConsumers needs Concurrent":  changed(promises{MaxConsumers: 1}, same),
		"AtomicClose needs Concurrent":   changed(promises{CloseDrains: true, AtomicClose: true}, same),
		"Holds limits a queue that Unb":  changed(promises{Unbounded: true, Holds: powerOfTwo}, same),
		"Holds gives 0 for capacity 1":   changed(promises{MaxCapacity: 1, Holds: func(n int) int { return n - 1 }}, same),
		"Queue.TryPush and Queue.Push":   changed(everything, func(q *props.Queue) { q.TryPush, q.Push = nil, nil }),
		"Queue.TryPop and Queue.Pop":     changed(everything, func(q *props.Queue) { q.TryPop, q.Pop = nil, nil }),
		"CloseDrains needs":              changed(everything, func(q *props.Queue) { q.Close = nil }),
		"Extra[0].Name is empty":         changed(everything, extra(props.Action{Run: run})),
		"Extra[0].Run is nil":            changed(everything, extra(props.Action{Name: "a"})),
		"Extra[1].Name repeats":          changed(everything, extra(props.Action{Name: "a", Run: run}, props.Action{Name: "A", Run: run})),
	} {
		if r, err := props.Run(t.Context(), target, props.MaxOps(100)); err == nil || !strings.Contains(err.Error(), want) || r.Failure != nil {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

// Waiters that are woken together push in either order, and one of their items may be popped at once.
func TestOverlappingWaitersMayGoInAnyOrder(t *testing.T) {
	target := changed(everything, func(*props.Queue) {})
	onBothClocks(t, func(t *testing.T, virtual bool) {
		for range 20 {
			for _, steps := range []string{
				"capacity 1; try-push; a = push; b = push; pop-and; try-pop; try-pop",
				"capacity 2; try-push; try-push; a = push; b = push; c = push; pop-and; pop-and; push-and; try-pop",
				"capacity 2; a = pop; b = pop; c = pop; push-and; cancel-and a; push-and; close",
			} {
				if f := play(t, target, virtual, 0, steps).Failure; f != nil {
					t.Fatal(steps, f)
				}
			}
		}
	})
}

func TestSpuriousFailuresBesideAWaiterHaveAnEnd(t *testing.T) {
	for failures, want := range map[int]machine.Rule{100: "", 1 << 30: queuedef.RuleFull} {
		target := changed(props.QueuePromises{Concurrent: true, SpuriousFail: true}, func(q *props.Queue) {
			tryPush := q.TryPush
			q.Push, q.TryPush = nil, func(v uint64) (bool, error) {
				if failures--; failures >= 0 {
					return false, nil
				}
				return tryPush(v)
			}
		})
		if f := play(t, target, true, 0, "a = pop").Failure; (f == nil) != (want == "") || f != nil && f.Rule != want {
			t.Errorf("want %q, got %v", want, f)
		}
	}
}

// A waiter that is late to park sees a closed queue, and so needs no wake-up. One such run must not
// pass a saved script.
func TestReplayRepeatsAScriptWithAWaiter(t *testing.T) {
	var instances atomic.Int64
	target := changed(everything, func(q *props.Queue) {
		if instances.Add(1) > 3 {
			q.Pop = func(context.Context) (uint64, error) { return 77, nil }
		}
	})
	r, err := props.Replay(t.Context(), target, "allocheck 1\na = pop\nclose")
	if err != nil || r.Failure == nil || r.Failure.Rule != props.RulePhantom {
		t.Errorf("the fourth instance makes up an item: %v, %v", r, err)
	}
}
