//go:build linux && (amd64 || arm64)

package cuda

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/allocheck/allocheck/allocators/pool"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/gputest"
)

// The tests named TestDriver run on whatever driver the process finds: a real one, or under
// TestStandIn the stand-in.

func open(t *testing.T, ordinal int) *Device {
	t.Helper()
	d, err := Open(ordinal)
	if errors.Is(err, gpu.ErrNoDevice) && os.Getenv("ALLOCHECK_GPU") != "1" && !isChild(t) {
		t.Skipf("TestStandIn runs it where there is no GPU: %v", err)
	}
	check(t, err)
	t.Cleanup(func() { _ = d.Close() }) // many tests have closed it
	return d
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func fails(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func TestDriverConforms(t *testing.T) {
	t.Log(open(t, 0).Name())
	gputest.Run(t, func(t *testing.T) gpu.Device { return open(t, 0) })
}

func TestDriverHasNoSuchGPU(t *testing.T) {
	open(t, 0)
	for _, ordinal := range []int{-1, 1 << 20, 1 << 32} {
		_, err := Open(ordinal)
		fails(t, err, gpu.ErrNoDevice)
	}
}

func TestDriverExplainsBadKernels(t *testing.T) {
	const head = ".version 6.3\n.target sm_50\n.address_size 64\n.visible .entry k(\n"
	d := open(t, 0)
	for _, c := range []struct{ ptx, name, says string }{
		{head + ")\n{\nfrobnicate;\n}\n", "k", "frobnicate"},
		{head + ")\n{\nret;\n}\n", "other", `"other"`},
	} {
		_, err := d.LoadPTX(c.ptx, c.name)
		if !errors.Is(err, gpu.ErrInvalid) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want ErrInvalid and %s", err, c.says)
		}
	}
	s, k := must(d.NewStream()), must(d.LoadPTX(head+")\n{\nret;\n}\n", "k"))
	check(t, s.Launch(k, gpu.Grid{Blocks: 3, Threads: 1024}), s.Synchronize(t.Context()))
	if entries[cuFuncGetParamInfo] != 0 {
		fails(t, s.Launch(must(gputest.Checksum(d)), gpu.Grid{}, 1, 2, 3), gpu.ErrInvalid)
		_, err := d.LoadPTX(head+".param .b8 wide[16]\n)\n{\nret;\n}\n", "k")
		fails(t, err, gpu.ErrInvalid)
	}
}

func TestDriverKeepsDevicesApart(t *testing.T) {
	a, b := open(t, 0), open(t, 0)
	s, p := must(a.NewStream()), must(a.Alloc(8))
	fails(t, s.Record(must(b.NewEvent())), gpu.ErrInvalid)
	fails(t, s.CopyToDevice(p, must(b.AllocPinned(8))), gpu.ErrInvalid)
	fails(t, b.Free(p), gpu.ErrInvalid)
	check(t, b.Close(), s.Memset(p, 0, 8), a.Close())
	fails(t, s.Memset(p, 0, 8), gpu.ErrClosed)
	fails(t, a.Free(p), gpu.ErrClosed)
}

func TestDriverPanicsOnFreedPinnedMemory(t *testing.T) {
	d := open(t, 0)
	host := must(d.AllocPinned(1))
	check(t, d.FreePinned(host))
	defer func() {
		err, _ := recover().(error)
		fails(t, err, gpu.ErrInvalid)
	}()
	host.Readable()
}

func TestDriverErrorIsSticky(t *testing.T) {
	d := open(t, 0)
	if !isChild(t) {
		inChild(t, t.Name())
		return
	}
	s, out, host := must(d.NewStream()), must(d.Alloc(8)), must(d.AllocPinned(8))
	check(t, s.Launch(must(gputest.Checksum(d)), gpu.Grid{}, 0, 1, 1, uint64(out))) // it reads address 0
	fails(t, s.Synchronize(t.Context()), gpu.ErrLost)
	fails(t, d.Synchronize(t.Context()), gpu.ErrLost)
	_, err := s.Done()
	if e := (Error{}); !errors.As(err, &e) || e.Code != 700 {
		t.Errorf("Done: got %v, want CUDA_ERROR_ILLEGAL_ADDRESS", err)
	}
	if err := d.FreePinned(host); err != nil {
		fails(t, err, gpu.ErrLost)
	}
	fails(t, d.Close(), gpu.ErrLost)
}

// These tests need two GPUs, a count of live objects, or a kernel that runs until it is told to stop.
func TestOnlyOnStandIn(t *testing.T) {
	if !isChild(t) {
		t.Skip("TestStandIn runs it")
	}
	k := must(gputest.Checksum(open(t, 0)))
	wantEverySymbol(t)
	count := must(purego.Dlsym(must(purego.Dlopen(library, purego.RTLD_NOW)), "standinObjects"))

	t.Run("CloseReleasesAll", func(t *testing.T) {
		before, d := invoke(count, nil), open(t, 0)
		s, p := must(d.NewStream()), must(d.Alloc(64))
		check(t, s.Launch(k, gpu.Grid{}, uint64(p), 64, 1000, uint64(p)), s.CopyToHost(must(d.AllocPinned(8)), p), s.Record(must(d.NewEvent())))
		if _, err := d.LoadPTX(".visible .entry k(", "other"); err == nil {
			t.Error("a kernel that is not there was loaded")
		}
		check(t, d.Close(), open(t, 0).Synchronize(t.Context()))
		if after := invoke(count, nil); after != before {
			t.Errorf("the driver had %d objects, and has %d", before, after)
		}
	})

	t.Run("TwoGPUsShareThreads", func(t *testing.T) {
		var wg sync.WaitGroup
		for g := range 4 {
			d := open(t, g%2)
			s, p := must(d.NewStream()), must(d.Alloc(8))
			wg.Go(func() {
				for range 200 {
					if err := errors.Join(s.Memset(p, 0, 8), s.Synchronize(t.Context())); err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		wg.Wait()
		fails(t, must(open(t, 1).NewStream()).Launch(k, gpu.Grid{}, 0, 0, 0, 0), gpu.ErrInvalid)
	})

	t.Run("WaitsCanBeCancelled", func(t *testing.T) {
		d := open(t, 0)
		busy, e := must(d.NewStream()), must(d.NewEvent())
		release := hold(t, d, busy)
		check(t, busy.Record(e))
		if must(busy.Done()) || must(e.Done()) {
			t.Error("done while the kernel runs")
		}
		for _, wait := range []func(context.Context) error{busy.Synchronize, e.Synchronize, d.Synchronize} {
			ctx, cancel := context.WithTimeout(t.Context(), 10*maxSleep)
			fails(t, wait(ctx), context.DeadlineExceeded)
			cancel()
		}
		waited := make(chan error)
		go func() { waited <- e.Synchronize(context.Background()) }()
		check(t, e.Close(), release(), busy.Synchronize(t.Context()))
		if err := <-waited; err != nil { // nil if it began before Close
			fails(t, err, gpu.ErrClosed)
		}
	})

	t.Run("APollKeepsWhatItCaptured", func(t *testing.T) {
		for _, firstEnds := range []bool{false, true} {
			d := open(t, 0)
			first, second, e := must(d.NewStream()), must(d.NewStream()), must(d.NewEvent())
			releaseFirst, releaseSecond := hold(t, d, first), hold(t, d, second)
			check(t, first.Record(e))
			before, polls := invoke(count, nil), 0
			err := e.Synchronize(onPoll{t.Context(), func() error {
				switch polls++; {
				case polls > 1: // the poll that followed the Record has not ended the wait
					return context.Canceled
				case firstEnds:
					check(t, second.Record(e), releaseFirst(), first.Synchronize(t.Context()))
				default:
					check(t, second.Record(e), releaseSecond(), second.Synchronize(t.Context()))
				}
				return nil
			}})
			if (err == nil) != firstEnds || must(e.Done()) == firstEnds || invoke(count, nil) != before {
				t.Errorf("with the first work ended: %v, the wait returns %v, or Done or the count of objects is wrong", firstEnds, err)
			}
			check(t, releaseFirst(), releaseSecond(), d.Close())
		}
	})

	t.Run("TrimKeepsItsDeadline", func(t *testing.T) {
		d := open(t, 0)
		s, other, p := must(d.NewStream()), must(d.NewStream()), must(pool.New(d, pool.SegmentSize(gpu.Align)))
		check(t, p.Free(must(p.Alloc(1, s)), s), s.Synchronize(t.Context()))
		release := hold(t, d, other)
		for p.Stats().Segments > 0 { // again, if the deadline has come before the Free
			ctx, cancel := context.WithTimeout(t.Context(), 10*maxSleep)
			fails(t, p.Trim(ctx), context.DeadlineExceeded)
			cancel()
		}
		check(t, release(), p.Close())
	})
}

// hold keeps s busy until release is called.
func hold(t *testing.T, d *Device, s gpu.Stream) (release func() error) {
	const untilSet = ".visible .entry until(\n.param .u64 flag\n)\nAGAIN:\nld.volatile.global.u8 %b, [flag];\nsetp.eq.u64 %p, %b, 0;\n@%p bra AGAIN;\nret;"
	other, flag := must(d.NewStream()), must(d.Alloc(1))
	check(t, s.Memset(flag, 0, 1), s.Synchronize(t.Context()), s.Launch(must(d.LoadPTX(untilSet, "until")), gpu.Grid{}, uint64(flag)))
	return func() error { return other.Memset(flag, 1, 1) }
}

// onPoll is a context that runs a function between the polls of a wait.
type onPoll struct {
	context.Context
	err func() error
}

func (c onPoll) Err() error { return c.err() }
