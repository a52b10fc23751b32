package queues_test

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

// A gap is a few instructions in which Close may come, with no use of a context in them.
type gap string

const (
	noGap            gap = "none"
	pushLooksEarly   gap = "a push looks at the flag before it takes the lock"
	popLooksEarly    gap = "Pop looks at the flag before it takes the lock"
	pushLocksTwice   gap = "Push lets go of the lock between the flag and the wait"
	popLocksTwice    gap = "Pop lets go of the lock between the flag and the wait"
	emptyThenClosed  gap = "Pop lets go of the lock between finding no item and the flag"
	closeTakesNoLock gap = "Close takes no lock"
	closeWakesFirst  gap = "Close wakes the waiters before it sets the flag"
	closeCountsEarly gap = "Close counts the waiters before it takes the lock"
	wokenPushGoesOn  gap = "a push that Close woke goes on if there is room by then"
	noLockAtAll      gap = "Pop finds a channel empty and then looks at the flag"
)

var gaps = map[gap]machine.Rule{
	pushLooksEarly: queuedef.RuleClosed, emptyThenClosed: queuedef.RuleClosed, wokenPushGoesOn: queuedef.RuleClosed, noLockAtAll: queuedef.RuleClosed,
	popLooksEarly: queuedef.RuleWakeup, pushLocksTwice: queuedef.RuleWakeup, popLocksTwice: queuedef.RuleWakeup,
	closeTakesNoLock: queuedef.RuleWakeup, closeWakesFirst: queuedef.RuleWakeup, closeCountsEarly: queuedef.RuleWakeup,
}

// A yield in the gap makes it show on a busy computer too. A step ends at its first failure, so the most
// rounds cost nothing, and they give it a time limit that load seldom reaches. The first seed nearly
// always finds the gap, and the others are there so that the test needs no luck.
func TestAGapBesideCloseIsFound(t *testing.T) {
	if racebuild.Enabled {
		// The detector makes spinning for a second core very slow, and the yield needs none.
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	}
	for g, want := range gaps {
		t.Run(string(g), func(t *testing.T) {
			var f *search.Failure
			for seed := 0; f == nil && seed < 500; seed++ {
				f = kindtest.Play(t, g.target(runtime.Gosched), true, 0, fmt.Sprint("capacity 1; close-race 2 4096 ", seed))
			}
			if f == nil || f.Rule != want {
				t.Errorf("want %s, got %v", want, f)
			}
		})
	}
}

var narrow = flag.Bool("narrow", false, "count how often a default check finds each gap with no yield in it")

func TestNarrowGaps(t *testing.T) {
	if !*narrow {
		t.Skip("it needs two idle cores and -narrow")
	}
	const seeds = 20
	for g := range gaps {
		found := 0
		for seed := range uint64(seeds) {
			c := search.Config{Seed: seed, ShrinkBudget: -1, Bubble: func(f func()) { synctest.Test(t, func(*testing.T) { f() }) }}
			r, err := search.Search(t.Context(), handle.Target(g.target(func() {})).Unwrap(), c)
			if err != nil {
				t.Fatal(err)
			}
			if r.Failure != nil {
				found++
			}
		}
		if t.Logf("%2d of %d: %s", found, seeds, g); found == 0 && g != noLockAtAll {
			t.Fail()
		}
	}
}

//nightly:skip
func TestNarrowGapsUnderAScheduler(t *testing.T) {
	if !*narrow {
		t.Skip("it needs -narrow")
	}
	for g := range gaps {
		for seed := range uint64(20) {
			t.Run(fmt.Sprint(g, " ", seed), func(t *testing.T) {
				r, _ := kindtest.Interleave(t, g.target(func() {}), props.Seed(seed), props.MaxOps(500_000), props.ShrinkBudget(0))
				if r.Failure == nil || !r.Failure.Script.Interleaved() {
					t.Fatal("the scheduler did not find it")
				}
				t.Log("found after", r.Elapsed)
			})
		}
	}
}

func TestWithoutAGapNothingIsFound(t *testing.T) {
	kindtest.OnBothClocks(t, func(t *testing.T, virtual bool) {
		if f := kindtest.Play(t, noGap.target(runtime.Gosched), virtual, 0, "capacity 1; close-race 2 64 1"); f != nil {
			t.Error(f)
		}
	})
}

// A gapQueue is a queue under a mutex, which is right but for its gap.
type gapQueue struct {
	gap      gap
	widen    func() // called in the gap
	capacity int
	mu       sync.Mutex
	changed  sync.Cond
	items    []uint64
	closed   atomic.Bool
	waiters  atomic.Int32
}

func (g gap) target(widen func()) props.Target {
	if g == noLockAtAll {
		return channelWith(channelPromises, func(q *props.Queue) { flagAfterEmpty(q, widen) })
	}
	p := props.QueuePromises{Concurrent: true, CloseDrains: true, NoCancel: true}
	p.AtomicClose = g == pushLooksEarly || g == wokenPushGoesOn || g == noGap
	return testQueue{promises: p, open: func(capacity int) props.Queue {
		q := &gapQueue{gap: g, widen: widen, capacity: capacity}
		q.changed.L = &q.mu
		return props.Queue{Push: q.push, Pop: q.pop, Close: q.close}
	}}.target()
}

func flagAfterEmpty(q *props.Queue, widen func()) {
	var closed atomic.Bool
	inner := *q
	q.Close = func() error { closed.Store(true); return inner.Close() }
	q.Pop = func(ctx context.Context) (uint64, error) {
		if v, ok, err := inner.TryPop(); ok {
			return v, err
		}
		if widen(); closed.Load() {
			return 0, errClosed
		}
		return inner.Pop(ctx)
	}
}

func (q *gapQueue) wait() {
	if q.gap == closeTakesNoLock || q.gap == closeCountsEarly {
		q.widen()
	}
	q.waiters.Add(1)
	q.changed.Wait()
	q.waiters.Add(-1)
}

func (q *gapQueue) relock(at gap) {
	if q.gap == at {
		q.mu.Unlock()
		q.widen()
		q.mu.Lock()
	}
}

// lock takes the lock, and reports whether the queue is closed.
func (q *gapQueue) lock(early gap) bool {
	if q.gap == early {
		defer q.mu.Lock()
		defer q.widen()
	} else {
		q.mu.Lock()
	}
	return q.closed.Load()
}

func (q *gapQueue) push(_ context.Context, v uint64) error {
	closed := q.lock(pushLooksEarly)
	defer q.mu.Unlock()
	if len(q.items) == q.capacity {
		closed = q.closed.Load()
		q.relock(pushLocksTwice)
	}
	for !closed && len(q.items) == q.capacity {
		q.wait()
		q.relock(wokenPushGoesOn)
		closed = q.closed.Load() && (q.gap != wokenPushGoesOn || len(q.items) == q.capacity)
	}
	if closed {
		return errClosed
	}
	q.items = append(q.items, v)
	q.changed.Broadcast()
	return nil
}

func (q *gapQueue) pop(context.Context) (v uint64, _ error) {
	closed := q.lock(popLooksEarly)
	defer q.mu.Unlock()
	q.relock(popLocksTwice)
	for ; len(q.items) == 0; closed = q.closed.Load() {
		if q.relock(emptyThenClosed); closed || q.gap == emptyThenClosed && q.closed.Load() {
			return 0, errClosed
		}
		if len(q.items) == 0 {
			q.wait()
		}
	}
	v, q.items = q.items[0], q.items[1:]
	q.changed.Broadcast()
	return v, nil
}

func (q *gapQueue) close() error {
	wakes := q.gap != closeCountsEarly || q.waiters.Load() > 0
	if q.gap != closeTakesNoLock {
		q.mu.Lock()
		defer q.mu.Unlock()
	}
	if q.gap == closeWakesFirst {
		q.changed.Broadcast()
		q.relock(closeWakesFirst)
		wakes = false
	}
	if q.closed.Store(true); wakes {
		q.changed.Broadcast()
	}
	return nil
}
