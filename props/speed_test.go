package props_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/props"
)

// These targets are slow on the virtual clock, so the times here are exact whatever the computer does.

// A slowRanges is a correct allocator of offsets, safe for goroutines, until it passes a limit.
type slowRanges struct {
	open, alloc, close time.Duration
	freeEach           time.Duration // for each live block
	mostLive           int
	mostAllocs         int

	inside, overlaps atomic.Int64
	left             atomic.Int64 // blocks that were never freed
}

func (s *slowRanges) target(p props.Promises) props.Target {
	return props.ForRanges(p, func(uint64) (props.Ranges[uint64], error) {
		time.Sleep(s.open)
		var (
			mu           sync.Mutex
			top          uint64
			live, allocs int
		)
		return props.Ranges[uint64]{
			Alloc: func(size uint64) (uint64, error) {
				if s.inside.Add(1) > 1 {
					s.overlaps.Add(1)
				}
				time.Sleep(s.alloc)
				s.inside.Add(-1)
				mu.Lock()
				defer mu.Unlock()
				if live == s.mostLive-1 || allocs == s.mostAllocs-1 {
					return 0, errFull
				}
				s.left.Add(1)
				live, allocs, top = live+1, allocs+1, top+size
				return top - size, nil
			},
			Free: func(uint64) error {
				mu.Lock()
				live--
				pause := s.freeEach * time.Duration(live)
				mu.Unlock()
				s.left.Add(-1)
				time.Sleep(pause)
				return nil
			},
			Offset:   func(h uint64) uint64 { return h },
			Validate: func() error { return nil },
			Close:    func() error { time.Sleep(s.close); return nil },
			Extra:    actions(12),
		}, nil
	})
}

func actions(n int) (all []props.Action) {
	for i := range n {
		all = append(all, props.Action{Name: fmt.Sprint("action ", i), Run: func(uint64) error { return nil }})
	}
	return all
}

// timed runs a search on the virtual clock.
func timed(t *testing.T, target props.Target, opts ...props.Option) (r props.Report, took time.Duration) {
	t.Helper()
	var err error
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		r, err = props.Run(t.Context(), target, opts...)
		took = time.Since(start)
	})
	if err != nil {
		t.Fatal(err)
	}
	return r, took
}

// untested leaves out what a test cannot give: bytes for ranges, and a second core.
func untested(r props.Report) []string {
	return slices.DeleteFunc(r.Unexercised, func(what string) bool {
		return strings.HasPrefix(what, "contents:") || strings.HasSuffix(what, "on two cores")
	})
}

func TestASlowAllocatorMeetsEveryStepAndPromiseWithinItsBudget(t *testing.T) {
	for name, s := range map[string]*slowRanges{
		"open":  {open: 30 * time.Millisecond, alloc: 20 * time.Microsecond},
		"Close": {close: 30 * time.Millisecond, alloc: 20 * time.Microsecond},
		"Alloc": {alloc: 2 * time.Millisecond},
		"Free":  {freeEach: 20 * time.Microsecond, alloc: 20 * time.Microsecond},
	} {
		for seed := range uint64(4) {
			s.overlaps.Store(0)
			r, took := timed(t, s.target(props.Promises{Concurrent: true, Recovers: true}), props.Seed(seed))
			if r.Failure != nil || len(untested(r)) > 0 || s.overlaps.Load() == 0 || s.left.Load() != 0 || took > 1200*time.Millisecond {
				t.Errorf("slow %s: in %v, %d calls overlapped and %d blocks were left: %v", name, took, s.overlaps.Load(), s.left.Load(), r)
			}
		}
	}
}

func TestASlowQueueMeetsEveryStepAndPromiseWithinItsBudget(t *testing.T) {
	for seed := range uint64(4) {
		r, took := timed(t, props.ForQueue(props.QueuePromises{}, func(capacity int) (props.Queue, error) {
			time.Sleep(100 * time.Millisecond)
			items := make(chan uint64, capacity)
			return props.Queue{
				Push:  func(_ context.Context, v uint64) error { items <- v; return nil },
				Pop:   func(context.Context) (uint64, error) { return <-items, nil },
				Len:   func() int { return len(items) },
				Extra: actions(40),
			}, nil
		}), props.Seed(seed))
		if r.Failure != nil || len(r.Unexercised) > 0 || took > 1100*time.Millisecond {
			t.Errorf("in %v: %v", took, r)
		}
	}
}

func TestARacePushesNoMoreThanCanBePoppedInTime(t *testing.T) {
	for seed := range uint64(3) {
		var mu sync.Mutex
		r, took := timed(t, props.ForQueue(props.QueuePromises{Concurrent: true, Unbounded: true}, func(int) (props.Queue, error) {
			var items []uint64
			return props.Queue{
				TryPush: func(v uint64) (bool, error) {
					mu.Lock()
					defer mu.Unlock()
					items = append(items, v)
					return true, nil
				},
				TryPop: func() (v uint64, ok bool, _ error) {
					time.Sleep(10 * time.Millisecond)
					mu.Lock()
					defer mu.Unlock()
					if ok = len(items) > 0; ok {
						v, items = items[0], items[1:]
					}
					return v, ok, nil
				},
			}, nil
		}), props.Seed(seed))
		if r.Failure != nil || r.Steps["race"]+r.Steps["burst"] == 0 || took > 2*time.Second {
			t.Errorf("in %v: %v", took, r)
		}
	}
}

func TestLongRunsComeEarlyWhereOpenIsSlow(t *testing.T) {
	for _, s := range []*slowRanges{{mostLive: 1 << 8}, {mostAllocs: 1 << 16}} {
		for seed := range uint64(2) {
			s.open, s.alloc = 30*time.Millisecond, 200*time.Nanosecond
			if r, _ := timed(t, s.target(props.Promises{}), props.Seed(seed), props.ShrinkBudget(0)); r.Failure == nil {
				t.Errorf("a limit of %d was missed: %v", s.mostLive+s.mostAllocs, r)
			}
		}
	}
}

func TestASlowFreeLeavesTimeForManyRuns(t *testing.T) {
	s := &slowRanges{freeEach: 20 * time.Microsecond}
	for seed := range uint64(4) {
		if r, took := timed(t, s.target(props.Promises{}), props.Seed(seed)); r.Runs < 40 || took > 1100*time.Millisecond || s.left.Load() != 0 {
			t.Errorf("in %v, and with %d blocks left: %v", took, s.left.Load(), r)
		}
	}
}

func TestMaxOpsGivesTheSameStepsAtAnySpeed(t *testing.T) {
	var want string
	for i, s := range []*slowRanges{{}, {open: 30 * time.Millisecond}, {alloc: 2 * time.Millisecond}, {freeEach: time.Microsecond}} {
		for _, opts := range [][]props.Option{nil, {props.Budget(1000 * time.Hour)}} {
			r, _ := timed(t, s.target(props.Promises{}), append(opts, props.Seed(1), props.MaxOps(10_000))...)
			got := fmt.Sprint(r.Runs, r.Steps, r.Reached)
			if i == 0 && opts == nil {
				want = got
			}
			if got != want {
				t.Errorf("target %d: got %s, want %s", i, got, want)
			}
		}
	}
}

func TestShrinkBudgetCountsASlowOpen(t *testing.T) {
	for _, open := range []time.Duration{30 * time.Millisecond, 200 * time.Millisecond} {
		s := &slowRanges{open: open, mostLive: 100}
		target, search := s.target(props.Promises{}), []props.Option{props.Seed(1), props.MaxOps(100_000)}
		found, _ := timed(t, target, append(search, props.ShrinkBudget(0))...)
		r, took := timed(t, target, append(search, props.ShrinkBudget(2*time.Second))...)
		if shrinking := took - time.Duration(r.Runs)*open; r.Failure == nil || r.Failure.Steps > found.Failure.Steps || shrinking > 2*time.Second+4*open {
			t.Errorf("with an open of %v, shrinking took %v: %v", open, shrinking, r)
		}
	}
}

func TestAnErrorOfALateOpenKeepsTheCounts(t *testing.T) {
	opens, broken := 0, errors.New("no more files")
	r, err := props.Run(t.Context(), props.ForHeap(props.Promises{}, func(int) (props.Heap, error) {
		if opens++; opens == 100 {
			return props.Heap{}, broken
		}
		return props.Heap{Alloc: func(size int) ([]byte, error) { return make([]byte, size), nil }}, nil
	}), props.Seed(1), props.MaxOps(1<<30))
	if !errors.Is(err, broken) || r.Runs != 100 || r.Ops == 0 || !strings.Contains(err.Error(), fmt.Sprintf("in run 100, after %d steps", r.Ops)) {
		t.Errorf("%v: %v", err, r)
	}
}
