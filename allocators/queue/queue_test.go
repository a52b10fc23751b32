package queue_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/queue"
	"github.com/allocheck/allocheck/allocators/queue/ring"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/batches"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/props"
)

func TestHarness(t *testing.T) {
	onMock := func(seed uint64) (gpu.Device, error) { return device.Mock(seed), nil }
	props.Check(t, props.Target(handle.Wrap(batches.Target{Device: onMock, New: batches.Builtin})), props.Seed(1), props.MaxOps(40_000))
}

// A rig is a queue of two columns, on a device that must be left with no finding.
type rig struct {
	*queue.Queue
	t      *testing.T
	device *mock.Device
	batch  []gpu.Pinned

	mu       sync.Mutex
	released []gpu.Pinned
}

func newRig(t *testing.T, capacity int, opts ...mock.Option) *rig {
	r := &rig{t: t, device: mock.New(append([]mock.Option{mock.Schedule(mock.Late)}, opts...)...)}
	memory := must(r.device.AllocPinned(12))
	r.batch = []gpu.Pinned{memory.Slice(0, 8), memory.Slice(8, 12)}
	r.Queue = must(queue.New(r.device, capacity, []int{8, 4}, queue.Release(func(p gpu.Pinned) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.released = append(r.released, p)
	})))
	t.Cleanup(func() {
		r.device.Disarm()
		r.device.Drain()
		if err := errors.Join(r.Free(context.Background()), r.device.FreePinned(memory)); err != nil && !r.device.Lost() {
			t.Error(err)
		}
		r.want(r.device.Close(), nil)
	})
	return r
}

func (r *rig) want(err, target error) {
	r.t.Helper()
	if !errors.Is(err, target) {
		r.t.Fatalf("got %v, want %v", err, target)
	}
}

func (r *rig) push() { r.t.Helper(); r.want(r.Push(context.Background(), r.batch...), nil) }

func (r *rig) holds(length, batchesReleased int) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Len() != length || !slices.Equal(r.released, slices.Repeat(r.batch, batchesReleased)) {
		r.t.Fatalf("Len is %d, with %d buffers released; want %d, with those of %d batches", r.Len(), len(r.released), length, batchesReleased)
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestSize(t *testing.T) {
	const most = math.MaxInt / gpu.Align * gpu.Align
	for _, c := range []struct {
		capacity int
		columns  []int
		size     int
		err      error
	}{
		{1, []int{1}, 256, nil},
		{3, []int{256, 257, 255}, 3 * 1024, nil},
		{1, []int{most}, most, nil},
		{2, []int{most/2 - 128}, most - 256, nil},
		{1, []int{most + 1}, 0, allocators.ErrSize},
		{1, []int{most, 1}, 0, allocators.ErrSize},
		{2, []int{most / 2}, 0, allocators.ErrSize},
		{ring.MaxCapacity, []int{most}, 0, allocators.ErrSize},
		{1, []int{8, 0}, 0, allocators.ErrSize},
		{1, nil, 0, allocators.ErrOption},
		{0, []int{1}, 0, allocators.ErrOption},
		{ring.MaxCapacity + 1, []int{1}, 0, allocators.ErrOption},
	} {
		if size, err := queue.Size(c.capacity, c.columns); size != c.size || !errors.Is(err, c.err) {
			t.Errorf("Size(%d, %v) = %d, %v", c.capacity, c.columns, size, err)
		}
	}
}

func TestNewRefusesNonsense(t *testing.T) {
	d, columns := mock.New(mock.Memory(256)), []int{8}
	for want, err := range map[error]error{
		allocators.ErrSize:    errOf(queue.New(d, 1, []int{0})),
		allocators.ErrOption:  errOf(queue.New(nil, 1, columns)),
		allocators.ErrAlign:   errOf(queue.New(d, 1, columns, queue.Memory(257, 256))),
		allocators.ErrNoSpace: errOf(queue.New(d, 1, columns, queue.Memory(256, 255))),
		gpu.ErrNoMemory:       errOf(queue.New(d, 2, columns)),
	} {
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	if err := errOf(queue.New(d, 1, columns, queue.Memory(0, 256))); !errors.Is(err, allocators.ErrAlign) {
		t.Error("with no address:", err)
	}
}

func TestNewLeaksNothingWhenTheDeviceFails(t *testing.T) {
	const calls = 6 // the memory, the stream, and two events for each slot
	for nth := 1; nth <= calls; nth++ {
		d := mock.New()
		d.Fail(mock.Fault{Nth: nth})
		if err := errOf(queue.New(d, 2, []int{8})); !errors.Is(err, mock.ErrInjected) || d.Close() != nil {
			t.Errorf("call %d fails: %v, and then %v", nth, err, d.Err())
		}
	}
}

func TestGivenMemoryIsLaidOutAndKept(t *testing.T) {
	ctx, d := t.Context(), mock.New()
	memory, host := must(d.Alloc(1536)), must(d.AllocPinned(257))
	q := must(queue.New(d, 2, []int{257, 1}, queue.Memory(memory, 1536)))
	var offsets []gpu.Ptr
	for range 3 {
		check(q.Push(ctx, host, host.Slice(0, 1)))
		b := must(q.Front(ctx))
		offsets = append(offsets, b.Column(0)-memory, b.Column(1)-memory)
		check(q.Pop(ctx, nil))
	}
	if !slices.Equal(offsets, []gpu.Ptr{0, 512, 768, 1280, 0, 512}) || q.Cap() != 2 {
		t.Error(offsets, q.Cap())
	}
	check(errors.Join(q.Free(ctx), d.Free(memory), d.FreePinned(host), d.Close()))
}

func TestWrongSizesAreRefused(t *testing.T) {
	r := newRig(t, 1)
	for _, columns := range [][]gpu.Pinned{nil, r.batch[:1], {r.batch[0], r.batch[0]}, {r.batch[1], r.batch[1]}, append(r.batch, r.batch[1])} {
		r.want(r.Push(t.Context(), columns...), allocators.ErrSize)
		r.want(errOf(r.TryPush(columns...)), allocators.ErrSize)
	}
	r.holds(0, 0)
}

func TestBuffersAreReleasedOnce(t *testing.T) {
	r, ctx := newRig(t, 3), t.Context()
	r.push()
	r.push()
	r.push()
	r.holds(3, 0)
	for range 2 {
		r.want(errOf(r.Front(ctx)), nil)
		r.holds(3, 1)
	}
	r.want(errors.Join(r.Pop(ctx, nil), r.Pop(ctx, nil)), nil)
	r.holds(1, 2)
	r.want(errors.Join(r.Close(), r.Close()), nil)
	r.holds(1, 3)
	r.want(r.Push(ctx, r.batch...), allocators.ErrClosed)
	r.want(r.Pop(ctx, nil), nil)
	r.want(r.Pop(ctx, nil), allocators.ErrClosed)
	r.holds(0, 3)
}

func TestAReleaseThatPanicsLosesNoBuffer(t *testing.T) {
	for name, call := range map[string]func(*queue.Queue) error{
		"Pop":   func(q *queue.Queue) error { return q.Pop(t.Context(), nil) },
		"Close": (*queue.Queue).Close,
	} {
		r := newRig(t, 1)
		var released []gpu.Pinned
		q := must(queue.New(r.device, 2, []int{8, 4}, queue.Release(func(p gpu.Pinned) {
			if released = append(released, p); len(released) == 1 {
				panic("in the callback")
			}
		})))
		r.want(errors.Join(q.Push(t.Context(), r.batch...), q.Push(t.Context(), r.batch...)), nil)
		func() {
			defer func() { _ = recover() }()
			t.Errorf("%s swallowed the panic, and returned %v", name, call(q))
		}()
		r.want(errors.Join(call(q), q.Free(t.Context())), nil)
		if !slices.Equal(released, slices.Repeat(r.batch, 2)) {
			t.Errorf("after a panic in %s, %d buffers were released, and not each of 4 once", name, len(released))
		}
	}
}

func TestAFailedPushLeavesNothing(t *testing.T) {
	const calls = 4 // a wait, two copies and a record
	for nth := 1; nth <= calls; nth++ {
		r := newRig(t, 1)
		r.device.Fail(mock.Fault{Nth: nth})
		r.device.Fail(mock.Fault{Call: mock.CallSynchronize})
		if ok, err := r.TryPush(r.batch...); ok || !errors.Is(err, mock.ErrInjected) {
			t.Fatal(nth, ok, err)
		}
		r.batch[0].Writable() // a race, if its copy still ran
		r.holds(0, 0)
		r.push()
	}
}

func TestAFailedConsumerLeavesTheBatch(t *testing.T) {
	r, ctx := newRig(t, 1), t.Context()
	stream := must(r.device.NewStream())
	defer func() { check(stream.Close()) }()
	r.push()
	r.device.Fail(mock.Fault{Call: mock.CallSynchronize})
	r.want(errOf(r.Take(ctx)), mock.ErrInjected)
	r.holds(1, 0)
	r.device.Fail(mock.Fault{Call: mock.CallRecord})
	r.want(r.Pop(ctx, stream), mock.ErrInjected)
	r.holds(1, 1)

	lease := must(r.Take(ctx))
	r.device.Fail(mock.Fault{Call: mock.CallRecord})
	r.want(lease.Done(stream), mock.ErrInjected)
	if ok, err := r.TryPush(r.batch...); ok || err != nil {
		t.Fatal("the lease should stand:", ok, err)
	}
	r.want(lease.Done(stream), nil)
	r.push()
	second := must(r.Take(ctx))
	r.want(lease.Done(nil), allocators.ErrBadBlock)
	r.want(queue.Lease{}.Done(nil), allocators.ErrBadBlock)
	r.want(r.Free(ctx), queue.ErrLeased)
	r.want(second.Done(nil), nil)
}

func TestALostDeviceStillReleases(t *testing.T) {
	r, ctx := newRig(t, 3), t.Context()
	stream := must(r.device.NewStream())
	r.push()
	lease := must(r.Take(ctx))
	r.push()
	r.push()
	r.device.Fail(mock.Fault{Sticky: true})
	r.want(errOf(r.Front(ctx)), gpu.ErrLost)
	r.holds(2, 2)
	r.want(lease.Done(stream), gpu.ErrLost)
	r.want(stream.Close(), gpu.ErrLost)
	r.want(r.Free(ctx), gpu.ErrLost)
	r.holds(0, 3)
}

func TestCloseOutlastsFailedWaits(t *testing.T) {
	for faults, fired := range map[int]int{3: 3, 20: 16} {
		r := newRig(t, 1)
		r.push()
		for nth := range faults {
			r.device.Fail(mock.Fault{Call: mock.CallSynchronize, Nth: nth + 1})
		}
		r.want(r.Close(), mock.ErrInjected)
		if r.holds(1, 1); r.device.Injected() != fired {
			t.Errorf("it waited through %d of %d faults", r.device.Injected(), faults)
		}
	}
}

func TestFreeDropsWhatIsLeftAndCanBeTriedAgain(t *testing.T) {
	r, ctx := newRig(t, 3), t.Context()
	r.push()
	r.push()
	r.push()
	r.want(errOf(r.Front(ctx)), nil)
	r.device.Fail(mock.Fault{Call: mock.CallSynchronize, Nth: 2})
	r.want(r.Free(ctx), mock.ErrInjected)
	r.holds(3, 3)
	r.want(r.Free(ctx), nil)
	r.holds(0, 3)
	r.want(errOf(r.Front(ctx)), allocators.ErrClosed)
}

func TestNothingIsGivenBeforeItLands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1, mock.Manual())
		r.push()
		_, front, frontErr := r.TryFront()
		_, took, takeErr := r.TryTake()
		popped, popErr := r.TryPop(nil)
		if err := errors.Join(frontErr, takeErr, popErr); front || took || popped || err != nil {
			t.Fatal(front, took, popped, err)
		}

		// One waits for the data, and the others for their turn.
		ctx, cancel := context.WithCancel(t.Context())
		errs := make(chan error)
		for range 2 {
			go func() { errs <- errOf(r.Take(ctx)) }()
		}
		synctest.Wait()
		if _, ok, err := r.TryFront(); ok || err != nil {
			t.Fatal(ok, err)
		}
		go func() { errs <- r.Pop(t.Context(), nil) }()
		cancel()
		r.want(<-errs, context.Canceled)
		r.want(<-errs, context.Canceled)
		r.holds(1, 0)
		r.device.Drain()
		r.want(<-errs, nil)
		r.holds(0, 1)
	})
}

func TestCloseWakesEveryWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full, empty, errs := newRig(t, 1), newRig(t, 1), make(chan error)
		full.push()
		for range 2 {
			go func() { errs <- full.Push(t.Context(), full.batch...) }()
			go func() { errs <- errOf(empty.Take(t.Context())) }()
		}
		synctest.Wait()
		check(errors.Join(full.Close(), empty.Close()))
		for range 4 {
			full.want(<-errs, allocators.ErrClosed)
		}
		full.holds(1, 1)
	})
}

// An idleDevice does nothing, so that only the queue's allocations are counted.
type (
	idleDevice struct{ gpu.Device }
	idleStream struct{ gpu.Stream }
	idleEvent  struct{ gpu.Event }
)

func (idleDevice) Alloc(int) (gpu.Ptr, error)             { return gpu.Align, nil }
func (idleDevice) NewStream() (gpu.Stream, error)         { return idleStream{}, nil }
func (idleDevice) NewEvent() (gpu.Event, error)           { return idleEvent{}, nil }
func (idleStream) CopyToDevice(gpu.Ptr, gpu.Pinned) error { return nil }
func (idleStream) Record(gpu.Event) error                 { return nil }
func (idleStream) Wait(gpu.Event) error                   { return nil }
func (idleEvent) Synchronize(context.Context) error       { return nil }

func TestNoAllocation(t *testing.T) {
	ctx, host, stream := t.Context(), gpu.NewPinned(nil, 8), must(idleDevice{}.NewStream())
	q := must(queue.New(idleDevice{}, 2, []int{8, 8}, queue.Release(func(gpu.Pinned) {})))
	if n := testing.AllocsPerRun(100, func() {
		check(q.Push(ctx, host, host))
		check(q.Push(ctx, host, host))
		must(q.Front(ctx))
		check(q.Pop(ctx, stream))
		check(must(q.Take(ctx)).Done(stream))
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// A neverIdle device has more work by the time that Synchronize returns, as when other goroutines submit it.
type neverIdle struct {
	*mock.Device
	other gpu.Stream
}

func (d neverIdle) Synchronize(ctx context.Context) error {
	return errors.Join(d.Device.Synchronize(ctx), d.other.Launch(mock.NewKernel("other", func(*mock.Run, []uint64) {}), gpu.Grid{}))
}

func freeUntilDeadline(q *queue.Queue) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return q.Free(ctx)
}

func TestFreeKeepsItsDeadlineWhileACopyRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 2, mock.Manual())
		r.push()
		r.want(freeUntilDeadline(r.Queue), context.DeadlineExceeded)
		r.want(r.Push(t.Context(), r.batch...), allocators.ErrClosed)
		closed := make(chan error)
		go func() { closed <- r.Close() }()
		synctest.Wait()
		r.want(freeUntilDeadline(r.Queue), context.DeadlineExceeded)
		r.holds(1, 0)
		r.device.Drain()
		r.want(<-closed, nil)
		r.holds(1, 1)
	})
}

func TestFreeKeepsItsDeadlineWhileTheDeviceFrees(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := mock.New(mock.Manual(), mock.FreeWaits())
		other := must(d.NewStream())
		q := must(queue.New(neverIdle{d, other}, 1, []int{1}))
		for range 2 {
			if err := freeUntilDeadline(q); !errors.Is(err, context.DeadlineExceeded) {
				t.Error(err)
			}
		}
		d.Drain()
		check(errors.Join(freeUntilDeadline(q), other.Close(), d.Close()))
	})
}

func TestFreeOnAnIdleDeviceNeedsNoTime(t *testing.T) {
	r := newRig(t, 1)
	ended, end := context.WithCancel(t.Context())
	end()
	r.want(r.Free(ended), nil)
}
