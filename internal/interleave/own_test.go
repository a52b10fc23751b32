// Package interleave_test checks targets under the controlled scheduler. They are all in one package, so that
// one twin serves them.
package interleave_test

import (
	"errors"
	"flag"
	"runtime"
	"testing"

	"github.com/allocheck/allocheck/allocators/pool"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

var (
	calls       = flag.Int("calls", 2, "the length of the scripts that are run under every schedule")
	preemptions = flag.Int("preemptions", 1, "the most in such a schedule")
)

func needTwin(t *testing.T) {
	t.Helper()
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("it builds a twin, which takes seconds and a Unix")
	}
}

// forOurTargets runs a test on each of our allocators that many goroutines may call.
func forOurTargets(t *testing.T, test func(*testing.T, props.Target)) {
	needTwin(t)
	for _, name := range []string{"queue/ring", "queue/concurrent", "treap/locked", "bestfit/locked"} {
		e, err := catalog.Lookup(name)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(name, func(t *testing.T) { test(t, e.Target) })
	}
	t.Run("pool", func(t *testing.T) { test(t, sharedPool) })
}

// The nightly run gives this one its budget.
func TestOurTargets(t *testing.T) {
	forOurTargets(t, func(t *testing.T, target props.Target) {
		props.Check(t, target, props.Interleave(), props.Seed(1), props.MaxOps(4000))
	})
}

//nightly:skip
func TestOurTargetsUnderEverySchedule(t *testing.T) {
	forOurTargets(t, func(t *testing.T, target props.Target) {
		r, _ := kindtest.Interleave(t, target, props.Exhaustive(*calls), props.Preemptions(*preemptions))
		if mustPass(t, &r); r.Enumerated != *calls {
			t.Fatalf("only the scripts of %d calls were all run", r.Enumerated)
		}
		t.Log(report.Pass(&r))
	})
}

// mustPass ends the test unless the scheduler has had choices to make, and found nothing.
func mustPass(t *testing.T, r *search.Report) {
	t.Helper()
	if r.Failure != nil {
		t.Fatal(report.Failure(r.Failure))
	}
	if r.Instrumented == nil || r.Tally.Choices == 0 {
		t.Fatal(report.Pass(r))
	}
}

// sharedPool is the stream-ordered pool under many goroutines. A block's size says which of two streams has
// it. That stream writes to it, so the mock device sees a block that is handed on without a wait.
var sharedPool = props.ForRanges(props.Promises{MinCapacity: 1024, MaxCapacity: 2048, Granule: 256, MaxSize: 1025, NoZeroSize: true, Concurrent: true},
	func(segment uint64) (props.Ranges[streamBlock], error) {
		d := mock.New(mock.Schedule(mock.Late))
		p, err := pool.New(d, pool.SegmentSize(segment))
		var streams [2]gpu.Stream
		for i := range streams {
			var failed error
			streams[i], failed = d.NewStream()
			err = errors.Join(err, failed)
		}
		return props.Ranges[streamBlock]{
			Alloc: func(size uint64) (streamBlock, error) {
				s := streams[size%2]
				b, err := p.Alloc(int(size), s)
				if err != nil {
					return streamBlock{}, err
				}
				return streamBlock{b, s}, s.Memset(b.Ptr(), 1, int(size))
			},
			Offset:   func(b streamBlock) uint64 { return uint64(b.Ptr()) },
			Free:     func(b streamBlock) error { return p.Free(b.Block, b.stream) },
			Validate: p.Validate,
			Close:    func() error { return errors.Join(p.Close(), streams[0].Close(), streams[1].Close(), d.Close()) },
		}, err
	})

type streamBlock struct {
	pool.Block
	stream gpu.Stream
}
