package zerocopy_test

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/zerocopy"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
)

// simple returns a table with one input of 8 bytes, a task that holds it, and a way to bind it.
func simple(t *testing.T, opts ...mock.Option) (*rig, zerocopy.Task, func(ctx context.Context, at int) error) {
	r := newRig(t, opts...)
	r.open(tensors{r.tensor("x", 0, 8)}, nil)
	return r, r.task("", 0), func(ctx context.Context, at int) error { return r.Bind(ctx, "", buffers{r.buffer(at, 8)}, nil) }
}

func TestLabels(t *testing.T) {
	r, all, _ := simple(t)
	one, two := r.task("one", 0, 1, 0), r.task("two", 0)
	for _, c := range []struct {
		label        string
		at, one, two int
	}{{"one", 512, 512, 0}, {"", 520, 512, 0}, {"two", 520, 512, 520}, {"other", 528, 512, 520}} {
		r.must(r.Bind(t.Context(), c.label, buffers{r.buffer(c.at, 8)}, nil))
		r.holds(all, c.at)
		r.holds(one, c.one, 1, c.one)
		r.holds(two, c.two)
	}
}

func TestBadBuffersLeaveTheLastBindInForce(t *testing.T) {
	r := newRig(t)
	z := r.tensor("z", 64, 8)
	z.CopyOnly = true
	r.open(tensors{r.tensor("x", 0, 8)}, tensors{z, r.tensor("y", 0, 8)})
	k := r.task("", 0, 64)
	r.rejects(r.Finish(), zerocopy.ErrUnbound, "Finish")
	r.must(r.Bind(t.Context(), "", buffers{r.buffer(508, 8)}, buffers{r.buffer(72, 8), r.buffer(500, 9)}))

	good, other := r.buffer(600, 8), r.buffer(700, 8)
	for _, c := range []struct {
		inputs, outputs buffers
		want            error
		naming          string
	}{
		{nil, buffers{good, other}, allocators.ErrSize, `"x"`},
		{buffers{good}, buffers{other}, allocators.ErrSize, `"y"`},
		{buffers{good}, buffers{other, other, other}, allocators.ErrSize, `"y"`},
		{buffers{r.buffer(600, 7)}, buffers{good, other}, allocators.ErrSize, `"x"`},
		{buffers{good}, buffers{other, {Size: 8}}, zerocopy.ErrNull, `"y"`},
		{buffers{{Address: math.MaxUint64 - 7, Size: 8}}, buffers{good, other}, zerocopy.ErrOutside, `"x"`},
		{buffers{r.buffer(707, 8)}, buffers{good, other}, zerocopy.ErrOverlap, `"x"`},
		{buffers{good}, buffers{r.buffer(57, 8), other}, zerocopy.ErrOverlap, `"z"`},
	} {
		r.rejects(r.Bind(t.Context(), "", c.inputs, c.outputs), c.want, c.naming)
	}
	r.holds(k, 500, 64)
	r.must(r.stream.Memset(z.Address, 7, 8))
	r.must(r.Finish())
	if got := r.read(r.base.Add(79), 1); got[0] != 7 {
		t.Errorf("the copy-only output ends in %v", got)
	}
	r.device.Fail(mock.Fault{Call: mock.CallCopy})
	r.rejects(r.Finish(), mock.ErrInjected, `"z"`)
	r.device.Fail(mock.Fault{Call: mock.CallCopy})
	r.rejects(r.Bind(t.Context(), "", buffers{good}, buffers{r.buffer(72, 8), other}), mock.ErrInjected, `"x"`)
	r.rejects(r.Finish(), zerocopy.ErrUnbound, "Finish")
}

func TestABufferForNoTensor(t *testing.T) {
	r, _, _ := simple(t)
	r.rejects(r.Bind(t.Context(), "", buffers{r.buffer(512, 8)}, buffers{r.buffer(600, 8)}), allocators.ErrSize, "no output")
}

func TestBindCanBeTriedAgainAfterAnyDeviceFault(t *testing.T) {
	for nth := 1; ; nth++ {
		r, first, bind := simple(t)
		r.must(bind(t.Context(), 512))
		second := r.task("", 0) // so that the pinned memory must grow
		r.device.Fail(mock.Fault{Nth: nth})
		err := bind(t.Context(), 600)
		if r.device.Injected() == 0 {
			r.must(err)
			return
		}
		r.rejects(err, mock.ErrInjected, "zerocopy")
		r.rejects(r.Finish(), zerocopy.ErrUnbound, "Finish")
		r.must(bind(t.Context(), 600))
		r.holds(first, 600)
		r.holds(second, 600)
	}
}

func TestBindWaitsForEarlierUploadsAndNothingElse(t *testing.T) {
	r, k, bind := simple(t, mock.Manual())
	done, cancel := context.WithCancel(t.Context())
	cancel()
	r.must(bind(done, 512))
	r.must(bind(done, 512)) // nothing to upload, so nothing to wait for
	r.rejects(bind(done, 600), context.Canceled, "upload")
	r.rejects(r.Close(done), context.Canceled, "close")
	r.holds(k, 512)

	r.launch(func(*mock.Run) {}) // a run that is still pending
	r.must(bind(done, 512))
	r.must(bind(done, 600))
	r.holds(k, 600)
}

func TestClose(t *testing.T) {
	r, k, bind := simple(t)
	r.must(bind(t.Context(), 512))
	r.must(r.Close(t.Context()))
	_, err := r.Register(k)
	for _, err := range []error{err, bind(t.Context(), 512), r.Finish()} {
		r.rejects(err, allocators.ErrClosed, "table")
	}
}

func TestCloseReleasesAllOnALostDevice(t *testing.T) {
	r, _, bind := simple(t)
	r.must(bind(t.Context(), 512))
	r.device.Fail(mock.Fault{Sticky: true})
	r.rejects(r.Close(t.Context()), gpu.ErrLost, "")
}

// A stillDevice takes the work of a Bind and does nothing, so that only the table can allocate.
type stillDevice struct {
	gpu.Device
	pinned int // bytes allocated
}

type (
	stillStream struct{ gpu.Stream }
	stillEvent  struct{ gpu.Event }
	plainHost   [64]byte
)

func (*stillDevice) NewEvent() (gpu.Event, error)          { return stillEvent{}, nil }
func (stillEvent) Synchronize(context.Context) error       { return nil }
func (stillStream) CopyToDevice(gpu.Ptr, gpu.Pinned) error { return nil }
func (stillStream) Copy(_, _ gpu.Ptr, _ int) error         { return nil }
func (stillStream) Record(gpu.Event) error                 { return nil }
func (h *plainHost) Access(off, size int, _ bool) []byte   { return h[off:][:size] }

func (d *stillDevice) AllocPinned(size int) (gpu.Pinned, error) {
	d.pinned += size
	return gpu.NewPinned(new(plainHost), size), nil
}

func TestSteadyStateMakesNoGoAllocation(t *testing.T) {
	r, device := rig{T: t}, new(stillDevice)
	table, err := zerocopy.New(device, stillStream{}, tensors{{Address: 256, Size: 8}}, tensors{{Address: 256, Size: 8}})
	r.must(err)
	for _, address := range []gpu.Ptr{256, 300} {
		_, err = table.Register(zerocopy.Task{Block: 16 * address, Args: make([]byte, 8), Slots: slots{slot(0, address)}})
		r.must(err)
	}
	at := gpu.Ptr(1024)
	allocs := testing.AllocsPerRun(10, func() {
		at += 8
		r.must(table.Bind(t.Context(), "", buffers{{Address: 512, Size: 8}}, buffers{{Address: at, Size: 8}}))
		r.must(table.Finish())
	})
	if allocs != 0 || device.pinned != 8 {
		t.Errorf("%v allocations a run, and %d pinned bytes for one patched block of 8", allocs, device.pinned)
	}
}

func TestFreeingPinnedMemoryKeepsTheDeadline(t *testing.T) {
	for _, closing := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			r, _, bind := simple(t, mock.Manual(), mock.FreeWaits())
			r.must(bind(t.Context(), 512))
			r.device.Drain()
			r.launch(func(*mock.Run) {}) // a run that is still pending
			r.task("", 0)                // so that the pinned memory must grow
			call := func() error {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				if closing {
					return r.Close(ctx)
				}
				return bind(ctx, 600)
			}
			r.rejects(call(), context.DeadlineExceeded, "")
			r.rejects(call(), context.DeadlineExceeded, "")
			r.device.Drain()
			r.must(call())
			if n := r.device.Calls(mock.CallFreePinned); n != 1 {
				t.Errorf("FreePinned was called %d times", n)
			}
		})
	}
}

func TestCloseOnAnIdleDeviceNeedsNoTime(t *testing.T) {
	r, _, bind := simple(t)
	r.must(bind(t.Context(), 512))
	r.device.Drain()
	ended, end := context.WithCancel(t.Context())
	end()
	r.must(r.Close(ended))
}
