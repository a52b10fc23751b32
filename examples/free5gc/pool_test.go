// Package free5gc_test checks the allocators of free5GC. It is a module of its own because they need Go 1.26.
package free5gc_test

import (
	"errors"
	"testing"
	"time"

	"github.com/free5gc/util/idgenerator"
	"github.com/free5gc/util/ippool"

	"github.com/allocheck/allocheck/props"
)

const first = 100

var (
	seeded  = []props.Option{props.Seed(1), props.MaxOps(100_000)}
	numbers = props.Promises{MinCapacity: 1, MaxCapacity: 100, MaxSize: 1, NoZeroSize: true, Bounded: true, Fit: props.AnyFit, Concurrent: true}
)

func errorUnless(ok bool) error {
	if ok {
		return nil
	}
	return errors.New("it returned false")
}

// openPool describes the pool behind the addresses that free5GC gives to phones.
func openPool(capacity uint64) (props.Ranges[int], error) {
	p, err := ippool.NewLazyReusePool(first, first+int(capacity)-1)
	return props.Ranges[int]{
		Alloc:   func(uint64) (int, error) { n, ok := p.Allocate(); return n, errorUnless(ok) },
		AllocAt: func(n, _ uint64) (int, error) { return int(n), errorUnless(p.Use(int(n))) },
		Free:    func(n int) error { return errorUnless(p.Free(n)) },
		Offset:  func(n int) uint64 { return uint64(n) },
		Base:    first,
	}, err
}

func TestPool(t *testing.T) { props.Check(t, props.ForRanges(numbers, openPool), seeded...) }

// Free is written to return false for a number that is free already, and nearly always does.
func TestPoolAcceptsASecondFree(t *testing.T) {
	p := numbers
	p.RejectsBadFree, p.Concurrent = true, false // races would make the search differ from run to run
	r, err := props.Run(t.Context(), props.ForRanges(p, openPool), props.Seed(1), props.MaxOps(50_000_000), props.ShrinkBudget(5*time.Minute))
	if err != nil || r.Failure == nil || r.Failure.Rule != props.RuleBadFree {
		t.Fatal(r, err)
	}
	t.Log("\n", r.Failure)
}

func TestPoolAcceptsASecondFreeDirectly(t *testing.T) {
	p, err := ippool.NewLazyReusePool(0, 3)
	if err != nil {
		t.Fatal(err)
	}
	for range 4 {
		p.Allocate()
	}
	for _, n := range []int{1, 0, 3, 2, 3} {
		if !p.Free(n) {
			t.Fatal("Free rejected ", n)
		}
	}
	given := map[int]int{}
	for n, ok := p.Allocate(); ok; n, ok = p.Allocate() {
		given[n]++
	}
	if given[3] != 2 {
		t.Errorf("want 3 given out twice, got %v", given)
	}
}

func TestIDGenerator(t *testing.T) {
	props.Check(t, props.ForRanges(numbers, func(capacity uint64) (props.Ranges[int64], error) {
		g := idgenerator.NewGenerator(first, first+int64(capacity)-1)
		return props.Ranges[int64]{
			Alloc:  func(uint64) (int64, error) { return g.Allocate() },
			Free:   func(id int64) error { g.FreeID(id); return nil },
			Offset: func(id int64) uint64 { return uint64(id) },
			Base:   first,
		}, nil
	}), seeded...)
}
