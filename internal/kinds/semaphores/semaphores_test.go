package semaphores_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/model"
	"github.com/allocheck/allocheck/props"
)

// describe returns the target of a semaphore that never fails to open.
func describe(p props.SemaphorePromises, open func(capacity int64) props.Semaphore) props.Target {
	return props.ForSemaphore(p, func(capacity int64) (props.Semaphore, error) { return open(capacity), nil })
}

func channel(capacity int64) props.Semaphore {
	slots := make(chan struct{}, capacity)
	return props.Semaphore{
		TryAcquire: func(int64) bool {
			select {
			case slots <- struct{}{}:
				return true
			default:
				return false
			}
		},
		Acquire: func(ctx context.Context, _ int64) error {
			select {
			case slots <- struct{}{}:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		},
		Release: func(int64) { <-slots },
	}
}

// monitor wakes every waiter on each change, so any of them may go first.
func monitor(capacity int64) props.Semaphore {
	changed, s := sync.NewCond(new(sync.Mutex)), model.Semaphore{Capacity: capacity}
	change := func(f func()) {
		changed.L.Lock()
		defer changed.L.Unlock()
		f()
		changed.Broadcast()
	}
	return props.Semaphore{
		TryAcquire: func(n int64) (ok bool) { change(func() { ok = s.TryAcquire(n) }); return ok },
		Acquire: func(ctx context.Context, n int64) (err error) {
			defer context.AfterFunc(ctx, func() { change(func() {}) })()
			change(func() {
				for err = ctx.Err(); err == nil && !s.TryAcquire(n); err = ctx.Err() {
					changed.Wait()
				}
			})
			return err
		},
		Release: func(n int64) { change(func() { s.Release(n) }) },
		Extra:   []props.Action{{Name: "reset", Resets: true, Run: func(uint64) error { change(func() { s.Release(s.Held()) }); return nil }}},
	}
}

// optimistic adds first and takes back what does not fit, so one refusal can cause another.
func optimistic(capacity int64, pause func()) props.Semaphore {
	var held atomic.Int64
	try := func(n int64) bool { return held.Add(n) <= capacity || held.Add(-n) < 0 }
	return props.Semaphore{
		TryAcquire: try,
		Acquire: func(ctx context.Context, n int64) error {
			for held.Load()+n > capacity || !try(n) {
				if pause(); ctx.Err() != nil {
					return ctx.Err()
				}
			}
			return nil
		},
		Release: func(n int64) { held.Add(-n) },
	}
}

func TestCorrectSemaphoresPass(t *testing.T) {
	type promises = props.SemaphorePromises
	for name, target := range map[string]props.Target{
		"channel":       describe(promises{MaxWeight: 1}, channel),
		"channel, fair": describe(promises{MaxWeight: 1, Fair: true}, channel),
		"channel, only blocking": describe(promises{MaxWeight: 1, Fair: true, NoCancel: true}, func(n int64) props.Semaphore {
			s := channel(n)
			return props.Semaphore{Release: s.Release, Acquire: func(_ context.Context, n int64) error { return s.Acquire(context.Background(), n) }}
		}),
		"channel, too large to fill": describe(promises{MaxWeight: 1, MaxCapacity: 5000}, channel),
		"monitor":                    describe(promises{}, monitor),
		"monitor of any amount":      describe(promises{MaxCapacity: math.MaxInt64, MaxWeight: math.MaxInt64}, monitor),
		"budget that never waits": describe(promises{MaxCapacity: 1 << 40}, func(n int64) props.Semaphore {
			s := monitor(n)
			return props.Semaphore{TryAcquire: s.TryAcquire, Release: s.Release}
		}),
		"spinning": describe(promises{SpuriousFail: true, RealTime: true}, func(n int64) props.Semaphore { return optimistic(n, runtime.Gosched) }),
		"sleeping": describe(promises{SpuriousFail: true}, func(n int64) props.Semaphore {
			return optimistic(n, func() { time.Sleep(50 * time.Microsecond) })
		}),
	} {
		t.Run(name, func(t *testing.T) {
			kindtest.MustPass(t, target, "capacity 2; a = acquire 1; race 3 12 1; burst 4 3 2")
			props.Check(t, target, props.Exhaustive(3))
		})
	}
}

func TestEachMistakeIsNamed(t *testing.T) {
	type semaphore = *props.Semaphore
	boom := errors.New("boom")
	fair, unfair := props.SemaphorePromises{Fair: true}, props.SemaphorePromises{}
	for _, c := range []struct {
		promises    props.SemaphorePromises
		steps, want string
		change      func(s semaphore)
	}{
		{unfair, "a = acquire 1", "error: Acquire(1) failed while its context was live: boom", func(s semaphore) {
			s.Acquire = func(context.Context, int64) error { return boom }
		}},
		{unfair, "", "overfull: TryAcquire(1) succeeded, and 0 of 2 is free", func(s semaphore) { *s = monitor(3) }},
		{unfair, "", "full: TryAcquire(2) was refused, and 2 of 2 is free", func(s semaphore) { *s = monitor(1) }},
		{unfair, "a = acquire 2; b = acquire 1; release a", "wakeup: Acquire(1), the waiter b, still waits, and 2 of 2 is free", func(s semaphore) { s.Release = func(int64) {} }},
		{fair, "a = acquire 1; b = acquire 2; c = acquire 1", "order: Acquire(1) succeeded, though Acquire(2), the waiter b, came first", func(semaphore) {}},
		{unfair, "race 2 64 0", "overfull: in goroutine 0", func(s semaphore) {
			s.Acquire, s.TryAcquire, s.Release = nil, func(int64) bool { return true }, func(int64) {}
		}},
		{unfair, "", "validate: boom", func(s semaphore) { s.Validate = func() error { return boom } }},
		{unfair, "", "close: boom", func(s semaphore) { s.Close = func() error { return boom } }},
		{unfair, "a = acquire 1", "panic: boom", func(s semaphore) { s.Acquire = func(context.Context, int64) error { panic(boom) } }},
	} {
		target := describe(c.promises, func(n int64) props.Semaphore {
			s := monitor(n)
			c.change(&s)
			return s
		})
		f := kindtest.Play(t, target, true, 0, "capacity 2; "+c.steps)
		if got := fmt.Sprint(f); !strings.HasPrefix(got, c.want) && (c.steps != "race 2 64 0" || !strings.HasPrefix(got, "linearizable")) {
			t.Errorf("want %s, got %v", c.want, f)
		}
	}
}

func TestAmountsKeepToMaxWeightAndWhatMayWaitToTheCapacity(t *testing.T) {
	var tried, awaited atomic.Int64
	note := func(most *atomic.Int64, n int64) {
		if most.Or(1 << n); n < 1 {
			t.Errorf("it is asked for %d", n)
		}
	}
	target := describe(props.SemaphorePromises{MaxCapacity: 2, MaxWeight: 3}, func(capacity int64) props.Semaphore {
		s := monitor(capacity)
		return props.Semaphore{
			Release:    s.Release,
			TryAcquire: func(n int64) bool { note(&tried, n); return s.TryAcquire(n) },
			Acquire: func(ctx context.Context, n int64) error {
				if ctx.Err() == nil {
					note(&awaited, n)
				}
				return s.Acquire(ctx, n)
			},
		}
	})
	if props.Check(t, target, props.Seed(1), props.MaxOps(3000)); tried.Load() != 0b1110 || awaited.Load() != 0b110 {
		t.Errorf("as sets of bits, TryAcquire got %b and Acquire %b", tried.Load(), awaited.Load())
	}
}

func TestFaultyDescriptionsAreErrors(t *testing.T) {
	type promises = props.SemaphorePromises
	kindtest.MustBeRejected(t, map[string]props.Target{
		"open function is nil":           props.ForSemaphore(promises{}, nil),
		"capacity 3 (MinCapacity":        props.ForSemaphore(promises{MinCapacity: 3, MaxCapacity: 3}, func(int64) (props.Semaphore, error) { return props.Semaphore{}, io.EOF }),
		"MaxCapacity is -1":              describe(promises{MaxCapacity: -1}, monitor),
		"MinCapacity is 5, above MaxCap": describe(promises{MinCapacity: 5, MaxCapacity: 4}, monitor),
		"MaxWeight is -1":                describe(promises{MaxWeight: -1}, monitor),
		"Semaphore.TryAcquire and Sema":  describe(promises{}, func(n int64) props.Semaphore { return props.Semaphore{Release: monitor(n).Release} }),
		"Semaphore.Release is nil":       describe(promises{}, func(n int64) props.Semaphore { return props.Semaphore{Acquire: monitor(n).Acquire} }),
	})
}
