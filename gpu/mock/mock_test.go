package mock_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/gputest"
	"github.com/allocheck/allocheck/gpu/mock"
)

// A rig is a device with one or two of everything.
type rig struct {
	*mock.Device
	s, other gpu.Stream
	e        gpu.Event
	p        gpu.Ptr
	host     gpu.Pinned
}

func newRig(d *mock.Device) *rig {
	return &rig{d, must(d.NewStream()), must(d.NewStream()), must(d.NewEvent()), must(d.Alloc(16)), must(d.AllocPinned(16))}
}

func (r *rig) release() error {
	return errors.Join(r.s.Close(), r.other.Close(), r.e.Close(), r.Free(r.p), r.FreePinned(r.host))
}

func (r *rig) launch(dst, src gpu.Ptr, size int) error {
	return r.s.Launch(move, gpu.Grid{}, uint64(dst), uint64(src), uint64(size))
}

func TestFindings(t *testing.T) {
	ctx := t.Context()
	cases := map[mock.Kind]map[string]func(r *rig) error{
		mock.Race: {
			"event never recorded": func(r *rig) error {
				return errors.Join(r.s.Memset(r.p, 0, 1), r.other.Wait(r.e), r.other.Memset(r.p, 0, 1))
			},
			"wait before record": func(r *rig) error {
				return errors.Join(r.other.Wait(r.e), r.s.Memset(r.p, 0, 1), r.s.Record(r.e), r.other.Memset(r.p, 0, 1))
			},
			"Drain orders nothing": func(r *rig) error {
				defer r.host.Readable()
				defer r.Drain()
				return r.s.CopyToHost(r.host, r.p)
			},
		},
		mock.UseAfterFree: {
			"free under a copy":   func(r *rig) error { return errors.Join(r.s.CopyToHost(r.host, r.p), r.Free(r.p)) },
			"free under a kernel": func(r *rig) error { return errors.Join(r.launch(r.p, r.p, 1), r.Free(r.p)) },
			"pinned under a copy": func(r *rig) error { return errors.Join(r.s.CopyToDevice(r.p, r.host), r.FreePinned(r.host)) },
			"memset":              func(r *rig) error { return errors.Join(r.Free(r.p), r.s.Memset(r.p, 0, 1)) },
			"kernel":              func(r *rig) error { return errors.Join(r.Free(r.p), r.launch(r.p, r.p, 1)) },
			"host":                func(r *rig) error { defer r.host.Readable(); return r.FreePinned(r.host) },
			"stream":              func(r *rig) error { return errors.Join(r.s.Close(), r.s.Synchronize(ctx)) },
			"event":               func(r *rig) error { return errors.Join(r.e.Close(), r.s.Wait(r.e)) },
		},
		mock.OutOfBounds: {
			"one byte over":  func(r *rig) error { return r.s.CopyToDevice(r.p+1, r.host) },
			"one byte under": func(r *rig) error { return r.s.Memset(r.p-1, 0, 2) },
			"source":         func(r *rig) error { return r.s.Copy(r.p, r.p+16, 1) },
			"null":           func(r *rig) error { return r.s.Memset(0, 0, 1) },
			"top":            func(r *rig) error { return r.s.Memset(^gpu.Ptr(0), 0, 2) },
			"kernel":         func(r *rig) error { return r.launch(r.p+8, r.p, 9) },
			"negative size":  func(r *rig) error { return r.launch(r.p, r.p, -1) },
			"free a part":    func(r *rig) error { return errors.Join(r.Free(r.p+1), r.FreePinned(r.host.Slice(1, 16))) },
		},
		mock.DoubleDestroy: {
			"memory": func(r *rig) error { return errors.Join(r.Free(r.p), r.Free(r.p)) },
			"pinned": func(r *rig) error { return errors.Join(r.FreePinned(r.host), r.FreePinned(r.host)) },
			"stream": func(r *rig) error { return errors.Join(r.s.Close(), r.s.Close()) },
			"event":  func(r *rig) error { return errors.Join(r.e.Close(), r.e.Close()) },
		},
	}
	schedules(t, func(t *testing.T, open func() *mock.Device) {
		for kind, mistakes := range cases {
			for name, mistake := range mistakes {
				r := newRig(open())
				err := mistake(r)
				r.Drain()
				found := r.Findings()
				if len(found) == 0 || err != nil && !errors.Is(err, kind) {
					t.Errorf("%s, %s: no finding, or the wrong error %v", kind, name, err)
				}
				for _, f := range found {
					if f.Kind != kind || !strings.Contains(f.Message, " at mock_test.go:") {
						t.Errorf("%s, %s: got %v", kind, name, f)
					}
				}
			}
		}
	})
}

func TestRaceNamesBothSites(t *testing.T) {
	r := newRig(mock.New())
	_, _, line, _ := runtime.Caller(0)
	check(r.other.CopyToDevice(r.p, r.host.Slice(2, 10)))
	r.host.Slice(4, 16).CopyFrom(make([]byte, 8))
	want := fmt.Sprintf(`^race: nothing orders the host at mock_test.go:%d, which writes, with CopyToDevice on stream 1 at mock_test.go:%d, `+
		`which reads: \[4, 10\) of the pinned memory of 16 bytes made at mock_test.go:\d+ \(from mock_test.go:%d\)$`, line+2, line+1, line-1)
	if err := r.Err(); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
		t.Errorf("got  %v\nwant %s", err, want)
	}
}

func TestCloseRunsWorkAndReportsLeaks(t *testing.T) {
	r := newRig(mock.New(mock.Manual()))
	check(r.s.Memset(r.p, 0, 1), r.other.Memset(r.p, 0, 1))
	if err := r.Close(); !errors.Is(err, mock.Race) || strings.Count(err.Error(), "leak: ") != 5 {
		t.Error(err)
	}
}

func TestAFloodHidesNoOtherKind(t *testing.T) {
	r := newRig(mock.New())
	for i := range 100 {
		_ = r.s.Memset(r.p, 0, 17+i)
	}
	check(r.e.Close())
	if _ = r.e.Close(); len(r.Findings()) != 17 || !errors.Is(r.Err(), mock.DoubleDestroy) {
		t.Error(r.Err())
	}
}

func TestStaleAddressIsNoticedHoweverOld(t *testing.T) {
	r := newRig(mock.New(mock.Memory(64)))
	first, last := must(r.Alloc(48)), gpu.Ptr(0)
	if _, err := r.Alloc(1); !errors.Is(err, gpu.ErrNoMemory) {
		t.Errorf("past the limit: %v", err)
	}
	check(r.Free(first))
	for range 5000 {
		last = must(r.Alloc(48))
		check(r.Free(last))
	}
	check(r.s.Memset(r.p, 0, 16))
	if old, recent := r.s.Memset(first, 0, 1), r.s.Memset(last, 0, 1); !errors.Is(old, mock.OutOfBounds) || !errors.Is(recent, mock.UseAfterFree) {
		t.Error(old, recent)
	}
}

func TestWriterCanOvertakeInTheMiddleOfAKernel(t *testing.T) {
	seen := map[uint64]bool{}
	for seed := range uint64(200) {
		r := newRig(mock.New(mock.Seed(seed)))
		check(r.s.Launch(must(gputest.Checksum(r)), gpu.Grid{}, uint64(r.p), 1, 8, uint64(r.p+8)), r.other.Memset(r.p, 0, 1))
		check(r.s.CopyToHost(r.host, r.p), r.Synchronize(t.Context()))
		seen[binary.LittleEndian.Uint64(r.host.Readable()[8:])] = true
	}
	if !seen[gputest.Sum([]byte{0}, 8)] || !seen[gputest.Sum([]byte{mock.Poison}, 8)] || len(seen) < 3 {
		t.Errorf("the write came at only %d different moments", len(seen))
	}
}

func TestLateRunsOnlyWhatItMust(t *testing.T) {
	r, ran := newRig(mock.New(mock.Schedule(mock.Late))), 0
	count := mock.NewKernel("count", func(run *mock.Run, _ []uint64) { ran += run.Grid().Blocks * run.Grid().Threads })
	check(r.s.Launch(count, gpu.Grid{}), r.s.Record(r.e), r.s.Launch(count, gpu.Grid{Blocks: 2, Threads: 5}), r.other.Synchronize(t.Context()))
	if must(r.e.Done()) || ran != 0 {
		t.Fatal("work ran unasked")
	}
	if check(r.e.Synchronize(t.Context())); ran != 1 {
		t.Fatalf("ran %d", ran)
	}
	for range 1024 {
		check(r.s.Memset(r.p, 0, 1))
	}
	if ran != 11 {
		t.Fatalf("the backlog has no end: ran %d", ran)
	}
}

func TestKernelPanicLeavesTheDeviceUsable(t *testing.T) {
	r := newRig(mock.New(mock.Manual()))
	check(r.s.Launch(mock.NewKernel("bad", func(*mock.Run, []uint64) { panic("bad") }), gpu.Grid{}))
	defer func() {
		if recover() != "bad" || !must(r.s.Done()) {
			t.Error("no panic, or the stream is stuck")
		}
	}()
	r.Drain()
}

func TestManualBlocksDurably(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(mock.New(mock.Manual()))
		wait := func(ctx context.Context) chan error {
			result := make(chan error, 1)
			go func() { result <- r.s.Synchronize(ctx) }()
			synctest.Wait()
			return result
		}
		check(r.s.Memset(r.p, 0, 1), r.s.Memset(r.p, 0, 1))
		ctx, cancel := context.WithCancel(t.Context())
		cancelled, patient := wait(ctx), wait(t.Context())
		r.Step()
		synctest.Wait()
		for range 20 {
			if must(r.s.Done()) || len(cancelled)+len(patient) > 0 {
				t.Fatal("done with work left")
			}
		}
		if cancel(); !errors.Is(<-cancelled, context.Canceled) || !r.Step() || r.Step() || <-patient != nil {
			t.Fatal("the waits did not end as they should")
		}

		check(r.s.CopyToHost(r.host, r.p))
		doomed := wait(t.Context())
		r.Fail(mock.Fault{Sticky: true})
		if _, err := r.e.Done(); !errors.Is(err, gpu.ErrLost) || !errors.Is(<-doomed, gpu.ErrLost) || r.Step() {
			t.Fatal("losing the device did not wake the waiter and drop the work")
		}
		if r.host.Writable()[0] != mock.Poison || !errors.Is(r.release(), gpu.ErrLost) {
			t.Error("the copy ran, or a release did not say that the device is lost")
		}
		check(r.Close())
	})
}

func TestEveryCallCanFail(t *testing.T) {
	result := func(_ any, err error) error { return err } // any: it is dropped
	calls := [mock.NumCalls]func(r *rig) error{
		mock.AnyCall:          func(r *rig) error { return result(r.s.Done()) },
		mock.CallAlloc:        func(r *rig) error { return result(r.Alloc(1)) },
		mock.CallFree:         func(r *rig) error { return r.Free(must(r.Alloc(1))) },
		mock.CallAllocPinned:  func(r *rig) error { return result(r.AllocPinned(1)) },
		mock.CallFreePinned:   func(r *rig) error { return r.FreePinned(must(r.AllocPinned(1))) },
		mock.CallNewStream:    func(r *rig) error { return result(r.NewStream()) },
		mock.CallNewEvent:     func(r *rig) error { return result(r.NewEvent()) },
		mock.CallCopyToDevice: func(r *rig) error { return r.s.CopyToDevice(r.p, r.host) },
		mock.CallCopyToHost:   func(r *rig) error { return r.s.CopyToHost(r.host, r.p) },
		mock.CallCopy:         func(r *rig) error { return r.s.Copy(r.p, r.p+1, 1) },
		mock.CallMemset:       func(r *rig) error { return r.s.Memset(r.p, 0, 1) },
		mock.CallLaunch:       func(r *rig) error { return r.launch(r.p, r.p, 1) },
		mock.CallRecord:       func(r *rig) error { return r.s.Record(r.e) },
		mock.CallWait:         func(r *rig) error { return r.s.Wait(r.e) },
		mock.CallDone:         func(r *rig) error { return result(r.e.Done()) },
		mock.CallSynchronize:  func(r *rig) error { return r.e.Synchronize(t.Context()) },
		mock.CallClose:        func(r *rig) error { return must(r.NewEvent()).Close() },
	}
	for kind, call := range calls {
		for _, sticky := range []bool{false, true} {
			r, c := newRig(mock.New(mock.Manual())), mock.Call(kind)
			before := r.Calls(c)
			r.Fail(mock.Fault{Call: c, Nth: 2, Sticky: sticky})
			check(call(r))
			r.Drain()
			err := call(r)
			if !errors.Is(err, mock.ErrInjected) || errors.Is(err, gpu.ErrLost) != sticky || r.Lost() != sticky ||
				r.Step() || r.Injected() != 1 || r.Calls(c) != before+2 {
				t.Errorf("%v, sticky %v: %v", c, sticky, err)
			}
			if err := r.s.Memset(r.p, 0, 1); (err != nil) != sticky {
				t.Errorf("%v, sticky %v: the next call gives %v", c, sticky, err)
			}
		}
	}
}

func TestFailedReleaseIsNoLeakAndCanBeRepeated(t *testing.T) {
	r := newRig(mock.New())
	r.Fail(mock.Fault{Call: mock.CallFree})
	r.Fail(mock.Fault{Call: mock.CallClose})
	r.Fail(mock.Fault{Call: mock.CallFree, Nth: 2})
	if err := r.release(); !errors.Is(err, mock.ErrInjected) || r.Injected() != 2 {
		t.Fatal(err)
	}
	r.Disarm()
	check(r.Free(r.p), r.Close())
}

func BenchmarkOpen(b *testing.B) {
	for b.Loop() {
		r := newRig(mock.New())
		check(r.release(), r.Close())
	}
}

func BenchmarkCopyAndWait(b *testing.B) {
	r := newRig(mock.New())
	for b.Loop() {
		check(r.s.CopyToDevice(r.p, r.host), r.s.Record(r.e), r.e.Synchronize(context.Background()))
	}
}
