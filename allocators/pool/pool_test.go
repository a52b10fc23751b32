package pool

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
)

const unit = gpu.Align

// A rig is a pool on a mock that runs work late, with three streams. At the end nothing may have leaked.
type rig struct {
	*Pool
	t       *testing.T
	mock    *mock.Device
	streams [3]gpu.Stream
}

func newRig(t *testing.T, d *mock.Device, opts ...Option) *rig {
	if d == nil {
		d = mock.New(mock.Schedule(mock.Late))
	}
	r := &rig{Pool: must(New(d, opts...)), t: t, mock: d}
	for i := range r.streams {
		r.streams[i] = must(d.NewStream())
	}
	t.Cleanup(func() {
		r.ok(r.Validate())
		err := r.Close()
		for _, s := range r.streams {
			err = errors.Join(err, s.Close())
		}
		if !d.Lost() {
			r.ok(err)
		}
		r.ok(d.Close())
	})
	return r
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) fails(err error, want ...error) {
	r.t.Helper()
	for _, w := range want {
		if !errors.Is(err, w) {
			r.t.Errorf("got the error %v, want %v", err, w)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// alloc returns a block that its stream is still writing.
func (r *rig) alloc(units, stream int) Block {
	r.t.Helper()
	b, err := r.Alloc(units*unit, r.streams[stream])
	r.ok(err)
	r.ok(r.streams[stream].Memset(b.Ptr(), 1, b.Size()))
	return b
}

func (r *rig) free(stream int, blocks ...Block) {
	r.t.Helper()
	for _, b := range blocks {
		r.ok(r.Free(b, r.streams[stream]))
	}
	r.ok(r.Validate())
}

// holds checks the sizes of the segments, in units.
func (r *rig) holds(want ...uint64) {
	r.t.Helper()
	var got []uint64
	for _, seg := range r.segments {
		got = append(got, seg.size/unit)
	}
	equal(r.t, "segments", fmt.Sprint(got), fmt.Sprint(want))
}

// fenced checks the fences of the first segment, written FROM-TO@STREAM in units.
func (r *rig) fenced(want string) {
	r.t.Helper()
	var got []string
	seg := r.segments[0]
	for _, f := range seg.fences {
		for i, s := range r.streams {
			if s == f.stream {
				got = append(got, fmt.Sprintf("%d-%d@%d", uint64(f.from-seg.base)/unit, uint64(f.to-seg.base)/unit, i))
			}
		}
	}
	equal(r.t, "fences", strings.Join(got, " "), want)
}

func TestOptions(t *testing.T) {
	for _, opt := range []Option{Limit(0), Limit(unit - 1), SegmentSize(unit - 1), SegmentSize(maxSize + 1)} {
		if p, err := New(mock.New(), opt); p != nil || !errors.Is(err, allocators.ErrOption) {
			t.Errorf("got %v, %v", p, err)
		}
	}
	if _, err := New(nil); !errors.Is(err, allocators.ErrOption) {
		t.Errorf("with no device: %v", err)
	}
	equal(t, "defaults", must(New(mock.New())).config, config{math.MaxUint64 - unit + 1, 32 << 20})
	equal(t, "least", must(New(mock.New(), Limit(unit), SegmentSize(unit))).config, config{unit, unit})
	equal(t, "rounded", must(New(mock.New(), Limit(3*unit-1), SegmentSize(2*unit+1))).config, config{2 * unit, 2 * unit})
	equal(t, "largest", must(New(mock.New(), SegmentSize(maxSize))).segmentSize, math.MaxInt-unit+1)
}

func TestSizes(t *testing.T) {
	r := newRig(t, nil, Limit(16*unit))
	s := r.streams[0]
	for size, want := range map[int]int{0: 0, 1: unit, unit: unit, unit + 1: 2 * unit} {
		b := must(r.Alloc(size, s))
		equal(t, "size", b.Size(), want)
		equal(t, "the zero Block", b == Block{}, size == 0)
		r.ok(r.Use(b, s))
		r.ok(r.Free(b, s))
	}
	for size, want := range map[int]error{-1: allocators.ErrSize, maxSize + 1: allocators.ErrSize, maxSize: allocators.ErrNoSpace} {
		_, err := r.Alloc(size, s)
		r.fails(err, want)
	}
	equal(t, "refusals", r.Stats().Refusals, 1)
	equal(t, "allocs", r.Stats().Allocs, 3)
}

func TestBadArguments(t *testing.T) {
	r, other := newRig(t, nil, SegmentSize(unit)), newRig(t, nil, SegmentSize(unit))
	s, stale := r.streams[0], r.alloc(1, 0)
	r.free(0, stale)
	r.fails(r.Free(stale, s), allocators.ErrBadBlock)
	live, foreign := r.alloc(1, 0), other.alloc(1, 0)
	equal(t, "all at one address", stale.Ptr() == live.Ptr() && foreign.Ptr() == live.Ptr(), true)
	before := r.Stats()
	for _, b := range []Block{stale, foreign} {
		r.fails(r.Free(b, s), allocators.ErrBadBlock)
		r.fails(r.Use(b, s), allocators.ErrBadBlock)
	}
	_, err := r.Alloc(1, nil)
	r.fails(err, gpu.ErrInvalid)
	r.fails(r.Use(live, nil), gpu.ErrInvalid)
	r.fails(r.Free(live, nil), gpu.ErrInvalid)
	equal(t, "stats", r.Stats(), before)
}

func TestOnlyAnotherStreamWaits(t *testing.T) {
	r := newRig(t, nil, SegmentSize(4*unit))
	a := r.alloc(2, 0)
	r.free(0, a)
	b := r.alloc(1, 0)
	equal(t, "address", b.Ptr(), a.Ptr())
	equal(t, "waits", r.mock.Calls(mock.CallWait), 0)
	r.fenced("1-2@0")
	r.alloc(1, 1)
	r.fenced("")
	r.alloc(1, 2) // never used before
	equal(t, "waits", r.mock.Calls(mock.CallWait), 1)
	equal(t, "waits counted", r.Stats().Waits, 1)
	equal(t, "host waits", r.mock.Calls(mock.CallSynchronize), 0)
}

func TestFencesMergeWithinAStream(t *testing.T) {
	r := newRig(t, nil, SegmentSize(8*unit))
	var b [8]Block
	for i, stream := range [8]int{0, 0, 0, 1, 0, 0, 0, 0} {
		b[i] = r.alloc(1, stream)
	}
	r.free(0, b[2], b[0], b[7], b[4])
	r.fenced("0-1@0 2-3@0 4-5@0 7-8@0")
	r.free(1, b[3])
	r.fenced("0-1@0 2-3@0 3-4@1 4-5@0 7-8@0")
	r.ok(r.streams[0].Memset(b[1].Ptr(), 2, unit)) // after the older events
	r.free(0, b[1], b[6])
	r.fenced("0-3@0 3-4@1 4-5@0 6-8@0")
	r.free(0, b[5])
	r.fenced("0-3@0 3-4@1 4-8@0")
	r.alloc(2, 2)
	r.fenced("2-3@0 3-4@1 4-8@0")
	r.alloc(3, 1)
	r.fenced("5-8@0")
	equal(t, "waits", r.Stats().Waits, 3)
}

func TestEveryUserIsFenced(t *testing.T) {
	r := newRig(t, nil, SegmentSize(2*unit))
	b := r.alloc(2, 0)
	r.ok(r.Use(b, r.streams[1]))
	r.ok(r.Use(b, r.streams[1]))
	r.free(2, b)
	r.fenced("0-2@2 0-2@1 0-2@0")
	b = r.alloc(1, 1)
	r.fenced("1-2@2 1-2@1 1-2@0")
	equal(t, "waits", r.Stats().Waits, 2)
	r.free(1, b) // its lease remembers none of the last block's streams
	r.fenced("0-1@1 1-2@2 1-2@1 1-2@0")
}

func TestGrowth(t *testing.T) {
	r := newRig(t, nil, SegmentSize(4*unit), Limit(12*unit))
	first, large := r.alloc(3, 0), r.alloc(5, 0)
	r.holds(4, 5)
	last := r.alloc(2, 0)
	r.holds(4, 5, 3)
	small := r.alloc(1, 0)
	equal(t, "the oldest segment serves first", small.Ptr(), first.end())
	r.free(0, large, first)

	_, err := r.Alloc(5*unit+1, r.streams[0])
	r.fails(err, allocators.ErrNoSpace)
	r.holds(4, 5, 3)
	equal(t, "stats", r.Stats(), Stats{Segments: 3, Stats: allocators.Stats{
		Capacity: 12 * unit, Used: 3 * unit, Free: 9 * unit, LargestHole: 5 * unit, Peak: 11 * unit,
		Blocks: 2, Holes: 3, Allocs: 4, Frees: 2, Refusals: 1,
	}})

	r.free(0, last)
	r.alloc(8, 1) // just fits, once the empty segments have gone
	r.holds(4, 8)
}

func TestGrowsToTheLimitWithoutWaiting(t *testing.T) {
	r := newRig(t, nil, SegmentSize(unit), Limit(3*unit))
	r.free(0, r.alloc(1, 0))
	r.alloc(2, 0)
	r.holds(1, 2)
}

func TestDeviceRunsOut(t *testing.T) {
	r := newRig(t, mock.New(mock.Memory(6*unit)), SegmentSize(4*unit))
	r.free(0, r.alloc(1, 0))
	r.alloc(5, 0)
	r.holds(5)
	r.alloc(1, 0)
	r.holds(5, 1)
	_, err := r.Alloc(1, r.streams[0])
	r.fails(err, allocators.ErrNoSpace, gpu.ErrNoMemory)
	equal(t, "refusals", r.Stats().Refusals, 1)
}

func TestTrim(t *testing.T) {
	r := newRig(t, nil, SegmentSize(unit))
	a, _, c := r.alloc(1, 0), r.alloc(2, 0), r.alloc(3, 0)
	r.free(0, a, c)
	ended, end := context.WithCancel(t.Context())
	end()
	r.fails(r.Trim(ended), context.Canceled)
	r.holds(1, 2, 3)
	r.ok(r.Trim(t.Context()))
	r.holds(2)
	equal(t, "capacity", r.Stats().Capacity, 2*unit)
	equal(t, "events closed", r.mock.Calls(mock.CallClose), 2)
}

func TestClose(t *testing.T) {
	r := newRig(t, nil, SegmentSize(unit))
	s, live := r.streams[0], r.alloc(1, 0)
	r.free(0, r.alloc(1, 0))
	r.mock.Fail(mock.Fault{Call: mock.CallSynchronize})
	r.fails(r.Close(), mock.ErrInjected)
	r.holds(1, 1)
	r.mock.Fail(mock.Fault{Call: mock.CallFree})
	r.fails(r.Close(), mock.ErrInjected)
	equal(t, "stats", r.Stats(), Stats{Stats: allocators.Stats{Peak: 2 * unit, Allocs: 2, Frees: 1}})

	calls := r.mock.Calls(mock.AnyCall)
	_, err := r.Alloc(1, s)
	for _, err := range []error{err, r.Free(live, s), r.Use(live, s), r.Trim(t.Context())} {
		r.fails(err, allocators.ErrClosed)
	}
	r.ok(r.Close())
	equal(t, "calls after Close", r.mock.Calls(mock.AnyCall), calls)
}

func TestFailedCallsChangeNothing(t *testing.T) {
	r := newRig(t, nil, SegmentSize(unit), Limit(2*unit))
	b := r.alloc(1, 0)
	fail := func(call mock.Call, nth int, f func() error) {
		t.Helper()
		before := r.Stats()
		r.mock.Fail(mock.Fault{Call: call, Nth: nth})
		r.fails(f(), mock.ErrInjected)
		equal(t, "stats", r.Stats(), before)
		r.ok(r.Validate())
	}
	alloc := func(units int) func() error {
		return func() error { _, err := r.Alloc(units*unit, r.streams[2]); return err }
	}
	fail(mock.CallNewEvent, 2, func() error { return r.Free(b, r.streams[1]) })
	fail(mock.CallRecord, 2, func() error { return r.Free(b, r.streams[0]) })
	r.fenced("")
	r.free(0, b)
	fail(mock.CallWait, 1, alloc(1))
	fail(mock.CallSynchronize, 2, alloc(2))
	r.fenced("0-1@1 0-1@0")

	r.mock.Fail(mock.Fault{Call: mock.CallFree})
	r.fails(r.Trim(t.Context()), mock.ErrInjected)
	r.holds()
	r.mock.Fail(mock.Fault{Call: mock.CallClose})
	r.fails(r.Trim(t.Context()), mock.ErrInjected)
}

func TestLostDevice(t *testing.T) {
	for _, fault := range []mock.Fault{{Call: mock.CallAlloc}, {Call: mock.CallSynchronize}, {Call: mock.CallAlloc, Nth: 2}} {
		r := newRig(t, mock.New(mock.Memory(3*unit)), SegmentSize(unit))
		r.alloc(1, 0)
		r.free(0, r.alloc(1, 0))
		fault.Sticky = true
		r.mock.Fail(fault)
		_, err := r.Alloc(2*unit, r.streams[0])
		r.fails(err, gpu.ErrLost)
		equal(t, "refusals", r.Stats().Refusals, 0)
		r.fails(r.Close(), gpu.ErrLost)
		r.holds()
	}
}

// skewed is a device whose addresses are not aligned.
type skewed struct{ *mock.Device }

func (d skewed) Alloc(size int) (gpu.Ptr, error) { p, err := d.Device.Alloc(size); return p + 1, err }
func (d skewed) Free(p gpu.Ptr) error            { return d.Device.Free(p - 1) }

func TestMisalignedSegment(t *testing.T) {
	r := newRig(t, nil)
	r.device = skewed{r.mock}
	_, err := r.Alloc(1, r.streams[0])
	r.fails(err, allocators.ErrOption)
	r.holds()
}

func TestValidateSeesCorruption(t *testing.T) {
	for name, corrupt := range map[string]func(*Pool, []fence){
		"capacity":        func(p *Pool, _ []fence) { p.stats.Capacity++ },
		"used":            func(p *Pool, _ []fence) { p.stats.Used++ },
		"leases":          func(p *Pool, _ []fence) { clear(p.leases) },
		"empty fence":     func(_ *Pool, f []fence) { f[0].to = f[0].from },
		"fence too early": func(_ *Pool, f []fence) { f[0].from-- },
		"fence too late":  func(_ *Pool, f []fence) { f[1].to++ },
		"fences swapped":  func(_ *Pool, f []fence) { f[0], f[1] = f[1], f[0] },
	} {
		d := mock.New()
		r := &rig{Pool: must(New(d, SegmentSize(4*unit))), t: t, streams: [3]gpu.Stream{must(d.NewStream()), must(d.NewStream())}}
		_, b, c, _ := r.alloc(1, 0), r.alloc(1, 0), r.alloc(1, 1), r.alloc(1, 0)
		r.free(0, b)
		r.free(1, c)
		corrupt(r.Pool, r.segments[0].fences)
		if err := r.Validate(); !errors.Is(err, allocators.ErrCorrupt) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestGoroutines(t *testing.T) {
	r := newRig(t, mock.New(), SegmentSize(4*unit))
	var wg sync.WaitGroup
	for g := range 6 {
		s := r.streams[g%3]
		wg.Go(func() {
			for i := range 200 {
				b, err := r.Alloc(1+i%3*unit, s)
				err = errors.Join(err, s.Memset(b.Ptr(), 0, b.Size()), r.Use(b, s), r.Free(b, s))
				if i%50 == g {
					err = errors.Join(err, r.Trim(t.Context()), r.Validate())
				}
				if err != nil || r.Stats().Blocks > 5 {
					t.Error(err, r.Stats())
					return
				}
			}
		})
	}
	wg.Wait()
	equal(t, "frees", r.Stats().Frees, 1200)
}

// quiet is a stream that does nothing, since the mock's own records allocate.
type quiet struct {
	gpu.Stream
	id int
}

func (quiet) Record(gpu.Event) error { return nil }
func (quiet) Wait(gpu.Event) error   { return nil }

func TestSteadyStateAllocatesNothing(t *testing.T) {
	r := newRig(t, nil, SegmentSize(2*unit), Limit(4*unit))
	var s, u gpu.Stream = quiet{id: 0}, quiet{id: 1}
	round := func() {
		a, b, c := must(r.Alloc(1, s)), must(r.Alloc(1, u)), must(r.Alloc(2*unit, s))
		_, err := r.Alloc(1, s)
		if err == nil || r.Use(a, u) != nil || r.Free(a, s) != nil || r.Free(c, u) != nil || r.Free(b, u) != nil {
			t.Fatal("a wrong answer")
		}
	}
	round()
	round()
	events := r.mock.Calls(mock.CallNewEvent)
	equal(t, "Go allocations", testing.AllocsPerRun(100, round), 0)
	equal(t, "events made", r.mock.Calls(mock.CallNewEvent), events)
}

// busy returns a pool whose one segment is empty and has no work on it, on a device whose Free waits for other work.
func busy(t *testing.T, opts ...Option) *rig {
	r := newRig(t, mock.New(mock.Manual(), mock.FreeWaits(), mock.Memory(2*unit)), append(opts, SegmentSize(unit))...)
	t.Cleanup(r.mock.Drain)
	r.free(0, r.alloc(1, 0))
	r.mock.Drain()
	r.ok(r.streams[1].Launch(mock.NewKernel("other", func(*mock.Run, []uint64) {}), gpu.Grid{}))
	return r
}

func (r *rig) trimUntilDeadline() {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Second)
	defer cancel()
	r.fails(r.Trim(ctx), context.DeadlineExceeded)
}

func TestTrimKeepsItsDeadline(t *testing.T) {
	alloc := func(units int) func(*rig) error {
		return func(r *rig) error { _, err := r.Alloc(units*unit, r.streams[0]); return err }
	}
	for name, c := range map[string]struct {
		limit uint64
		next  func(*rig) error
		waits bool // for the Free that Trim has left
	}{
		"Trim":                      {9 * unit, func(r *rig) error { return r.Trim(context.Background()) }, true},
		"Close":                     {9 * unit, (*rig).Close, true},
		"Alloc with room":           {2 * unit, alloc(1), false},
		"Alloc at the limit":        {unit, alloc(1), true},
		"Alloc that fills a device": {9 * unit, alloc(2), true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := busy(t, Limit(c.limit))
				r.trimUntilDeadline()
				r.trimUntilDeadline()
				r.holds()
				result := make(chan error, 1)
				go func() { result <- c.next(r) }()
				synctest.Wait()
				equal(t, "waits", len(result) == 0, c.waits)
				r.mock.Drain()
				r.ok(<-result)
				equal(t, "calls of Free", r.mock.Calls(mock.CallFree), 1)
			})
		})
	}
}

// lateFault is a device whose Free fails once it has waited.
type lateFault struct{ gpu.Device }

func (d lateFault) Free(p gpu.Ptr) error { return errors.Join(d.Device.Free(p), mock.ErrInjected) }

func TestTheErrorOfAFreeThatWentOnIsReportedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := busy(t)
		r.device = lateFault{r.device}
		r.trimUntilDeadline()
		r.mock.Drain()
		r.fails(r.Trim(t.Context()), mock.ErrInjected)
		r.ok(r.Trim(t.Context()))
	})
}

func TestTrimGivesUpOnAnotherCall(t *testing.T) {
	r := newRig(t, nil)
	ended, end := context.WithCancel(t.Context())
	end()
	r.mu.Lock() // as an Alloc does while it waits for the device
	r.fails(r.Trim(ended), context.Canceled)
	r.mu.Unlock()
}
