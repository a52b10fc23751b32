package ring_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"weak"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/queue/ring"
	"github.com/allocheck/allocheck/props"
)

func TestHarness(t *testing.T) {
	promises := props.QueuePromises{Concurrent: true, CloseDrains: true, AtomicClose: true}
	props.Check(t, props.ForQueue(promises, func(capacity int) (props.Queue, error) {
		r, err := ring.New[uint64](capacity)
		return props.Queue{
			TryPush: r.TryPush, TryPop: r.TryPop, Push: r.Push, Pop: r.Pop, Len: r.Len,
			Close: func() error { r.Close(); return nil },
		}, err
	}), props.Seed(1), props.MaxOps(20_000))
}

func newRing[T any](t *testing.T, capacity int) *ring.Ring[T] {
	t.Helper()
	r, err := ring.New[T](capacity)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestCapacities(t *testing.T) {
	for _, capacity := range []int{-1, 0, ring.MaxCapacity + 1} {
		if _, err := ring.New[int](capacity); !errors.Is(err, allocators.ErrOption) {
			t.Errorf("capacity %d: %v", capacity, err)
		}
	}
	for _, capacity := range []int{1, 3, ring.MaxCapacity} {
		if got := newRing[struct{}](t, capacity).Cap(); got != capacity {
			t.Errorf("capacity %d: Cap is %d", capacity, got)
		}
	}
}

func TestEveryRoundHoldsExactlyTheCapacity(t *testing.T) {
	r, pushed, popped := newRing[int](t, 3), 0, 0
	for round := range 7 {
		for ; pushed < popped+3; pushed++ {
			if ok, err := r.TryPush(pushed); !ok || err != nil {
				t.Fatalf("push %d: %v, %v", pushed, ok, err)
			}
		}
		if ok, err := r.TryPush(-1); ok || err != nil || r.Len() != 3 {
			t.Fatalf("when full: %v, %v, with Len %d", ok, err, r.Len())
		}
		for range 1 + round%3 {
			if v, ok, err := r.TryPop(); v != popped || !ok || err != nil {
				t.Fatalf("pop %d: %d, %v, %v", popped, v, ok, err)
			}
			popped++
		}
		if _, ok, err := r.TryPop(); pushed == popped && (ok || err != nil) {
			t.Fatalf("when empty: %v, %v", ok, err)
		} else if ok {
			popped++
		}
	}
}

func TestCloseWakesEveryWaiterAndDrains(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full, empty := newRing[int](t, 1), newRing[int](t, 1)
		errs := make(chan error)
		if err := full.Push(t.Context(), 7); err != nil {
			t.Fatal(err)
		}
		for range 3 {
			go func() { errs <- full.Push(t.Context(), 8) }()
			go func() { _, err := empty.Pop(t.Context()); errs <- err }()
		}
		synctest.Wait()
		full.Close()
		full.Close()
		empty.Close()
		for range 6 {
			if err := <-errs; !errors.Is(err, allocators.ErrClosed) {
				t.Errorf("a waiter got %v", err)
			}
		}
		if v, err := full.Pop(t.Context()); v != 7 || err != nil {
			t.Errorf("what was left: %d, %v", v, err)
		}
		if _, ok, err := full.TryPop(); ok || !errors.Is(err, allocators.ErrClosed) {
			t.Errorf("once drained: %v, %v", ok, err)
		}
	})
}

func TestEachItemWakesAWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRing[int](t, 8)
		var sum atomic.Int64
		for range 5 {
			go func() {
				v, _ := r.Pop(t.Context())
				sum.Add(int64(v))
			}()
		}
		want := 0
		for _, values := range [][]int{{1, 2, 4, 8}, {16}} {
			synctest.Wait()
			for _, v := range values {
				_, _ = r.TryPush(v)
				want += v
			}
			if synctest.Wait(); sum.Load() != int64(want) {
				t.Fatalf("the waiters have %d, not %d", sum.Load(), want)
			}
		}
	})
}

func TestContextMattersOnlyToAWait(t *testing.T) {
	r := newRing[int](t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, empty := r.Pop(ctx)
	room, full := r.Push(ctx, 1), r.Push(ctx, 2)
	v, item := r.Pop(ctx)
	if !errors.Is(empty, context.Canceled) || room != nil || !errors.Is(full, context.Canceled) || v != 1 || item != nil || r.Len() != 0 {
		t.Error(empty, room, full, v, item, r.Len())
	}
}

func TestAPoppedItemIsLetGo(t *testing.T) {
	r, item := newRing[*[64]byte](t, 2), new([64]byte)
	gone := weak.Make(item)
	_, _ = r.TryPush(item)
	_, _, _ = r.TryPop()
	if runtime.GC(); gone.Value() != nil {
		t.Error("the ring still refers to it")
	}
	runtime.KeepAlive(r)
}

func TestNoAllocationEvenWhenItWaits(t *testing.T) {
	there, back, ctx := newRing[int](t, 1), newRing[int](t, 1), t.Context()
	go func() {
		for v, err := there.Pop(ctx); err == nil; v, err = there.Pop(ctx) {
			_ = back.Push(ctx, v)
		}
	}()
	if n := testing.AllocsPerRun(1000, func() { _ = there.Push(ctx, 1); _, _ = back.Pop(ctx) }); n != 0 {
		t.Errorf("%v allocations for each item", n)
	}
}

func Example() {
	ctx := context.Background()
	r, err := ring.New[string](2)
	if err != nil {
		panic(err)
	}
	go func() {
		defer r.Close()
		for _, word := range []string{"one", "two", "three"} {
			if r.Push(ctx, word) != nil {
				return
			}
		}
	}()
	for {
		word, err := r.Pop(ctx)
		if err != nil {
			fmt.Println(err)
			break
		}
		fmt.Println(word)
	}
	// Output:
	// one
	// two
	// three
	// closed
}
