package queues_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/queues"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/props"
)

func TestEachMistakeIsNamed(t *testing.T) {
	boom := errors.New("boom")
	ignoreContext := func(q *props.Queue) {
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
		{"a = pop; cancel a", "cancel: Pop, the waiter a, still waits after its context has ended", ignoreContext},
		{"pop-cancelled", "cancel: Pop still waits after its context has ended", ignoreContext},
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
			kindtest.OnBothClocks(t, func(t *testing.T, virtual bool) {
				// Only a hang on the real clock has to wait for a timeout, and a late step is a hang too.
				var timeout time.Duration
				if !virtual && c.want == "hang: " {
					timeout = 20 * time.Millisecond
				}
				target := channelWith(channelPromises, c.change)
				handle.Target(target).Unwrap().(*queues.Target).Passive = true
				f := kindtest.Play(t, target, virtual, timeout, "capacity 1; "+c.steps)
				if f == nil || !strings.HasPrefix(f.String(), c.want) {
					t.Errorf("got %v", f)
				}
			})
		})
	}
}

// Without Passive, the real clock has to wait for the timeout. If load delays a step beyond it, the
// runner's second look at the hang makes the step again.
func TestAWaiterThatSleepsThroughTheTimeoutIsReported(t *testing.T) {
	target := channelWith(channelPromises, func(q *props.Queue) { q.Pop = receiver(nil) })
	f := kindtest.Play(t, target, false, 200*time.Millisecond, "capacity 1; a = pop; try-push")
	if f == nil || f.Rule != queuedef.RuleWakeup {
		t.Errorf("got %v", f)
	}
}

// Such a counter does harm only as it wraps, with several items in, at a capacity that is no power of two.
func TestACounterOfSixteenBitsIsFound(t *testing.T) {
	if racebuild.Enabled {
		t.Skip("it has one goroutine, and the detector makes it slow")
	}
	target := testQueue{open: func(capacity int) props.Queue {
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

func TestPictureHasAGoroutineForEachWaiter(t *testing.T) {
	target := channelWith(channelPromises, func(q *props.Queue) { q.Close = func() error { return nil } })
	f := kindtest.Play(t, target, true, 0, "capacity 1; a = pop; b = pop; cancel a; close")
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

func TestASpinningWaiterGetsTheRealTimeAdvice(t *testing.T) {
	var spinning atomic.Bool
	spinning.Store(true)
	defer spinning.Store(false)
	target := channelWith(channelPromises, func(q *props.Queue) {
		q.Pop = func(context.Context) (uint64, error) {
			for spinning.Load() {
				runtime.Gosched()
			}
			return 0, errClosed
		}
	})
	f := kindtest.Play(t, target, true, 100*time.Millisecond, "a = pop")
	if f == nil || f.Rule != machine.RuleHang || !strings.Contains(f.Advice, "RealTime") {
		t.Fatalf("got %+v", f)
	}
}

func TestIgnoredLenLetsTheRunGoOn(t *testing.T) {
	target := channelWith(props.QueuePromises{}, func(q *props.Queue) { q.Len = func() int { return -1 } })
	r, err := props.Run(t.Context(), target, props.Seed(1), props.MaxOps(2000), props.Ignore(props.RuleLen))
	if err != nil || r.Failure != nil || r.Steps["close"] != r.Runs || r.Steps["len"] == 0 {
		t.Fatal(r, err)
	}
}

// Waiters that are woken together push in either order, and one of their items may be popped at once.
func TestOverlappingWaitersMayGoInAnyOrder(t *testing.T) {
	target := channelWith(channelPromises, func(*props.Queue) {})
	kindtest.OnBothClocks(t, func(t *testing.T, virtual bool) {
		for range 20 {
			for _, steps := range []string{
				"capacity 1; try-push; a = push; b = push; pop-and; try-pop; try-pop",
				"capacity 2; try-push; try-push; a = push; b = push; c = push; pop-and; pop-and; push-and; try-pop",
				"capacity 2; a = pop; b = pop; c = pop; push-and; cancel-and a; push-and; close",
			} {
				if f := kindtest.Play(t, target, virtual, 0, steps); f != nil {
					t.Fatal(steps, f)
				}
			}
		}
	})
}

func TestSpuriousFailuresBesideAWaiterHaveAnEnd(t *testing.T) {
	for failures, want := range map[int]machine.Rule{100: "", 1 << 30: queuedef.RuleFull} {
		target := channelWith(props.QueuePromises{Concurrent: true, SpuriousFail: true}, func(q *props.Queue) {
			tryPush := q.TryPush
			q.Push, q.TryPush = nil, func(v uint64) (bool, error) {
				if failures--; failures >= 0 {
					return false, nil
				}
				return tryPush(v)
			}
		})
		if f := kindtest.Play(t, target, true, 0, "a = pop"); (f == nil) != (want == "") || f != nil && f.Rule != want {
			t.Errorf("want %q, got %v", want, f)
		}
	}
}

// A waiter that is late to park sees a closed queue, and so needs no wake-up. One such run must not
// pass a saved script.
func TestReplayRepeatsAScriptWithAWaiter(t *testing.T) {
	var instances atomic.Int64
	target := channelWith(channelPromises, func(q *props.Queue) {
		if instances.Add(1) > 3 {
			q.Pop = func(context.Context) (uint64, error) { return 77, nil }
		}
	})
	r, err := props.Replay(t.Context(), target, "allocheck 1\na = pop\nclose")
	if err != nil || r.Failure == nil || r.Failure.Rule != props.RulePhantom {
		t.Errorf("the fourth instance makes up an item: %v, %v", r, err)
	}
}
