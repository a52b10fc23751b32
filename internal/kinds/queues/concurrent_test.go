package queues_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/props"
)

// Parallel tests that keep the cores busy make every yield take whole time slices.
func TestBusyGoroutinesCauseNoFalseHang(t *testing.T) {
	var stop atomic.Bool
	var busy sync.WaitGroup
	defer busy.Wait()
	defer stop.Store(true)
	for range 2 * runtime.GOMAXPROCS(0) {
		busy.Go(func() {
			for !stop.Load() {
				continue
			}
		})
	}
	for _, s := range correctQueues {
		if s.name != "channel" && !strings.HasSuffix(s.name, "sleeping") {
			continue
		}
		for _, virtual := range []bool{false, true} {
			if f := kindtest.Play(t, s.target(), virtual, 0, "capacity 1; race 2 32 1; close-race 2 32 1"); f != nil {
				t.Errorf("%s, virtual clock %v: %v", s.name, virtual, f)
			}
		}
	}
}

// The auxiliary worker serves a waiter that cannot be cancelled, and may then be the last worker running.
func TestTheAuxiliaryWorkerIsNotTakenForAWaiter(t *testing.T) {
	for _, s := range correctQueues {
		if !s.promises.NoCancel {
			continue
		}
		for seed := range 4 {
			if f := kindtest.Play(t, s.target(), true, 0, fmt.Sprint("capacity 1; race 2 256 ", seed)); f != nil {
				t.Fatalf("%s: %v", s.name, f)
			}
		}
	}
}

// A burst has no porcupine, so the other rules must see what becomes of the third push. With this seed
// that is in the first round's preload, which runs in full however late the step is.
func TestABurstFindsAMisplacedItem(t *testing.T) {
	for want, third := range map[string]func(q props.Queue, v uint64, held *uint64) (bool, error){
		"lost": func(props.Queue, uint64, *uint64) (bool, error) { return true, nil },
		"phantom": func(q props.Queue, v uint64, _ *uint64) (bool, error) {
			_, _ = q.TryPush(v) // it has room
			return q.TryPush(v)
		},
		"full": func(q props.Queue, v uint64, _ *uint64) (bool, error) {
			_, err := q.TryPush(v)
			return false, err
		},
		"order": func(_ props.Queue, v uint64, held *uint64) (bool, error) { *held = v; return true, nil },
	} {
		t.Run(want, func(t *testing.T) {
			p := props.QueuePromises{Concurrent: true, Unbounded: true, SpuriousFail: true, MaxProducers: 1}
			target := testQueue{promises: p, open: func(int) props.Queue {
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
			f := kindtest.Play(t, target, true, 0, "burst 2 8 1")
			if f == nil || string(f.Rule) != want {
				t.Fatalf("got %v", f)
			}
			if !slices.ContainsFunc(f.Picture.Calls, func(c machine.Call) bool { return c.Blamed && strings.HasPrefix(c.Text, "TryP") }) {
				t.Errorf("no call is blamed among %d", len(f.Picture.Calls))
			}
		})
	}
}

// A burst has no porcupine, and under Overwrites it cannot tell which items should be there.
func TestABurstFindsAnOverwritingQueueThatDropsTheNewest(t *testing.T) {
	target := channelWith(props.QueuePromises{Concurrent: true, Overwrites: true, MaxProducers: 1}, func(q *props.Queue) {
		tryPush := q.TryPush
		*q = props.Queue{TryPop: q.TryPop, TryPush: func(v uint64) (bool, error) { _, err := tryPush(v); return true, err }}
	})
	// A round shows it unless its consumer keeps up, and a late step has few rounds. The bound is far above both.
	for seed := range 10_000 {
		if f := kindtest.Play(t, target, true, 0, fmt.Sprint("capacity 2; burst 2 64 ", seed)); f != nil {
			if f.Rule != queuedef.RuleLost {
				t.Errorf("got %v", f)
			}
			return
		}
	}
	t.Error("not found")
}

// With no TryPop, a round fills the queue to know how many items it may pop, however little time is left.
func TestASlowOverwritingQueueIsNotPoppedEmpty(t *testing.T) {
	promises := props.QueuePromises{Concurrent: true, Overwrites: true, NoCancel: true, MaxProducers: 1, MinCapacity: 100, MaxCapacity: 100}
	target := props.ForQueue(promises, func(capacity int) (props.Queue, error) {
		q := overwriting(capacity)
		return props.Queue{Pop: q.Pop, Push: func(ctx context.Context, v uint64) error {
			time.Sleep(100 * time.Microsecond)
			return q.Push(ctx, v)
		}}, nil
	})
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) { // so that the budget ends at the same call on any machine
			r, err := props.Run(t.Context(), target, props.Seed(seed), props.ShrinkBudget(0))
			if err != nil || r.Failure != nil || r.Steps["burst"] == 0 {
				t.Fatalf("seed %d: %v, %v", seed, r, err)
			}
		})
	}
}
