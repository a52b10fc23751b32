package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/allocheck/allocheck/allocators/bestfit"
	"github.com/allocheck/allocheck/props"
)

// Both checkers test best fit's Alloc and Free, for blocks that overlap or leave the region, and for
// a refusal while a hole fits. Both count the calls that they make.

func playAllocheck(savedWorkload) (pass, error) {
	calls, seed := 0, uint64(0)
	target := props.ForRanges(props.Promises{Bounded: true, Fit: props.AnyFit}, func(capacity uint64) (props.Ranges[bestfit.Block], error) {
		a, err := bestfit.New(capacity)
		return props.Ranges[bestfit.Block]{
			Alloc:  func(size uint64) (bestfit.Block, error) { calls++; return a.Alloc(size) },
			Free:   func(b bestfit.Block) error { calls++; return a.Free(b) },
			Offset: bestfit.Block.Offset,
		}, err
	})
	return func() (int, error) {
		calls, seed = 0, seed+1
		r, err := props.Run(context.Background(), target, props.Seed(seed), props.MaxOps(500_000))
		if r.Failure != nil {
			err = errors.New(r.Failure.String())
		}
		return calls, err
	}, nil
}

func playRapid(savedWorkload) (pass, error) {
	testing.Init() // rapid asks the testing package for its flags
	err := flag.CommandLine.Parse(nil)
	return func() (int, error) {
		var t fakeT
		calls := 0
		rapid.Check(&t, func(t *rapid.T) {
			m := newRapidTest(t)
			t.Repeat(map[string]func(*rapid.T){"alloc": m.alloc, "free": m.free})
			calls += m.calls
		})
		return calls, t.err
	}, err
}

// A rapidTest is the state-machine test that a user of rapid would write.
type rapidTest struct {
	allocator *bestfit.Allocator
	capacity  uint64
	live      []bestfit.Block // by offset
	sizes     *rapid.Generator[uint64]
	calls     int
}

func newRapidTest(t *rapid.T) *rapidTest {
	capacity := rapid.Uint64Range(256, 1<<20).Draw(t, "capacity")
	a, err := bestfit.New(capacity)
	if err != nil {
		t.Fatal(err)
	}
	return &rapidTest{allocator: a, capacity: capacity, sizes: rapid.Uint64Range(1, capacity)}
}

// gap returns the free stretch before block i.
func (m *rapidTest) gap(i int) (start, end uint64) {
	if end = m.capacity; i < len(m.live) {
		end = m.live[i].Offset()
	}
	if i > 0 {
		start = m.live[i-1].Offset() + m.live[i-1].Size()
	}
	return start, end
}

func (m *rapidTest) alloc(t *rapid.T) {
	size := m.sizes.Draw(t, "size")
	m.calls++
	b, err := m.allocator.Alloc(size)
	if err != nil {
		for i := range len(m.live) + 1 {
			if start, end := m.gap(i); end-start >= size {
				t.Fatalf("%d bytes were refused, and [%d, %d) is free", size, start, end)
			}
		}
		return
	}
	i, _ := slices.BinarySearchFunc(m.live, b, func(x, y bestfit.Block) int { return cmp.Compare(x.Offset(), y.Offset()) })
	if start, end := m.gap(i); b.Offset() < start || b.Offset()+size > end {
		t.Fatalf("%d bytes at %d lie outside the hole [%d, %d)", size, b.Offset(), start, end)
	}
	m.live = slices.Insert(m.live, i, b)
}

func (m *rapidTest) free(t *rapid.T) {
	if len(m.live) == 0 {
		t.Skip("no block is live")
	}
	i := rapid.IntRange(0, len(m.live)-1).Draw(t, "block")
	m.calls++
	if err := m.allocator.Free(m.live[i]); err != nil {
		t.Fatal(err)
	}
	m.live = slices.Delete(m.live, i, i+1)
}

// fakeT stands in for a *testing.T, with the methods that rapid.Check calls on it. Their
// arguments are any because those of testing.TB are.
type fakeT struct {
	rapid.TB
	err error
}

func (*fakeT) Helper()             {}
func (*fakeT) Name() string        { return "bench" }
func (*fakeT) Logf(string, ...any) {}
func (*fakeT) FailNow()            {}
func (v *fakeT) Failed() bool      { return v.err != nil }

func (v *fakeT) Errorf(format string, args ...any) { v.err = fmt.Errorf(format, args...) }
