package search_test

import (
	"context"
	"errors"
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

func TestMaxOpsIsMetAndBarelyPassed(t *testing.T) {
	for _, c := range []search.Config{{MaxOps: 1}, {MaxOps: 777}, {MaxOps: 50_000}, {MaxOps: 2, Parallel: 5}, {MaxOps: 5000, Parallel: 3}} {
		var told atomic.Int64
		c.Progress = func(ops int64) { told.Add(ops) }
		ops := toySearch(t.Context(), t, new(toy), c).Tally.Ops
		if ops < c.MaxOps || ops > c.MaxOps+2*int64(max(c.Parallel, 1)) || told.Load() != ops {
			t.Errorf("MaxOps %d, Parallel %d: %d steps were made, and %d reported", c.MaxOps, c.Parallel, ops, told.Load())
		}
	}
}

func TestOneSeedGivesTheSameStepsAtAnySpeed(t *testing.T) {
	hashSeed := maphash.MakeSeed()
	digest := func(seed uint64, pause time.Duration) (sum uint64) {
		synctest.Test(t, func(t *testing.T) {
			var h maphash.Hash
			h.SetSeed(hashSeed)
			target := &toy{step: func(_ *toyMachine, s script.Step) *machine.Violation {
				maphash.WriteComparable(&h, s)
				time.Sleep(pause) // which cuts the search into other batches
				return nil
			}}
			if _, err := search.Search(t.Context(), target, search.Config{Seed: seed, MaxOps: 5000}); err != nil {
				t.Fatal(err)
			}
			sum = h.Sum64()
		})
		return sum
	}
	if first := digest(1, 0); digest(1, time.Millisecond) != first || digest(2, 0) == first {
		t.Error("the steps should depend on the seed, and on nothing else")
	}
}

func TestParallelOpensThatManyInstances(t *testing.T) {
	const workers = 3
	var all sync.WaitGroup
	var arrived atomic.Int64
	all.Add(workers)
	target := &toy{step: func(*toyMachine, script.Step) *machine.Violation {
		if arrived.Add(1) <= workers {
			all.Done()
			all.Wait()
		}
		return nil
	}}
	r := toySearch(t.Context(), t, target, search.Config{Parallel: workers, StepTimeout: time.Minute})
	if r.Failure != nil || target.mostOpen.Load() != workers || target.open.Load() != 0 {
		t.Errorf("%v; %d were open at once, and %d left open", r.Failure, target.mostOpen.Load(), target.open.Load())
	}
}

func TestOneWorkersFindingStopsTheOthers(t *testing.T) {
	var found atomic.Bool
	target := toyThat(func() *machine.Violation {
		if found.Swap(true) {
			return nil
		}
		return toyOverlap()
	})
	if r := toySearch(t.Context(), t, target, search.Config{Parallel: 3, Budget: time.Hour, ShrinkBudget: -1}); r.Failure == nil || r.Interrupted {
		t.Errorf("%+v", r)
	}
}

func TestIgnoreSearchesOnPastARule(t *testing.T) {
	target := toyThat(toyOverlap)
	c := search.Config{Ignore: []machine.Rule{blockdef.RuleOverlap}, MaxOps: 5000}
	if r := toySearch(t.Context(), t, target, c); r.Failure != nil || r.Tally.Dropped == 0 || r.Tally.Ops < c.MaxOps || target.open.Load() != 0 {
		t.Errorf("%+v", r)
	}
	known := target.step
	target.step = func(m *toyMachine, s script.Step) *machine.Violation {
		if s.Op == blockdef.Free && len(m.live) == 2 {
			return blockdef.RuleFree.Broke("another bug")
		}
		return known(m, s)
	}
	toyFailure(t, target, c, blockdef.RuleFree)
}

func TestCancellingTearsTheRunDown(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	target := toyThat(func() *machine.Violation { cancel(); return nil })
	r := toySearch(ctx, t, target, search.Config{Budget: time.Hour})
	if !r.Interrupted || r.Failure != nil || r.Tally.Ops == 0 || target.open.Load() != 0 {
		t.Errorf("%+v", r)
	}
	if _, err := search.Search(ctx, target, search.Config{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a search that checked nothing gave the error %v", err)
	}
}

func TestCancellingKeepsAFinding(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := toySearch(ctx, t, toyThat(func() *machine.Violation { cancel(); return toyOverlap() }), search.Config{}).Failure
	if f == nil || f.Rule != blockdef.RuleOverlap || len(f.Script.Steps) < 3 || f.SharedState {
		t.Errorf("%+v", f)
	}
}

func TestASearchThatChecksNothingIsAnError(t *testing.T) {
	errOpen := errors.New("no such device")
	if _, err := search.Search(t.Context(), &toy{opened: func() error { return errOpen }}, search.Config{Parallel: 2}); !errors.Is(err, errOpen) {
		t.Errorf("open failed, and the error is %v", err)
	}
	broken := &toy{step: func(*toyMachine, script.Step) *machine.Violation { return toyOverlap() }}
	_, err := search.Search(t.Context(), broken, search.Config{MaxOps: 100, Ignore: []machine.Rule{blockdef.RuleOverlap}})
	if err == nil || !strings.Contains(err.Error(), "an ignored rule") {
		t.Errorf("every run was dropped, and the error is %v", err)
	}
}

func TestReplayShrinksOnlyIfAsked(t *testing.T) {
	long := toyScript(t, "a = alloc 5; free a; b = alloc 6; c = alloc 7; d = alloc 800; e = alloc 9")
	for shrink, want := range map[bool]int{false: 5, true: 3} {
		r, err := search.Replay(t.Context(), toyThat(toyOverlap), search.Config{}, long, shrink)
		if err != nil || r.Failure == nil || len(r.Failure.Script.Steps) != want || r.Failure.ShrunkFrom != 5 {
			t.Errorf("shrink %v: %+v, %v", shrink, r.Failure, err)
		}
	}
}
