// Package pool hands out device memory in stream order, so that neither Alloc nor Free has to wait
// for the device.
//
// A block may be freed while work on it is still to run. The stream that used it can have the
// memory again at once, since its work runs in order. Any other stream that gets it is first made
// to wait, on the device, for an event recorded when it was freed.
//
// The caller must give [Pool.Use] every stream that touches a block, other than those given to
// Alloc and Free. Such a stream, and one given only to Free, must first wait for an event recorded
// on the allocating stream. All of them must stay open until the block is freed. Package gpu/mock
// reports the race or the use after free that comes of breaking one of these rules.
//
// # Structure
//
// The pool takes segments from the device, up to a limit, and a [bestfit.Allocator] carves up each.
// A request goes to the oldest segment that has room, and there to the smallest hole that fits.
// Beside its holes a segment keeps fences: a fence is a freed range, a stream that used it, and an
// event after that use. Fences are apart from holes, so holes merge at once and no event is lost
// when they do. Neighbouring fences of one stream merge too, under the newer event.
//
// # Invariants
//
// Each fence lies within a hole. Every use of a free byte is before the event of a fence over that
// byte. Alloc orders its stream after the fences that it removes, and Free always fences that stream,
// which carries the second invariant on. Where a block goes never depends on how far the device is.
//
// # Costs
//
// Alloc tries each segment in turn, and makes one Wait for each fence of another stream that it
// meets. Free records one event for each stream that used the block. Both shift the fences of one
// segment, of which there are about as many as holes. Events are reused, and in a steady state nothing
// is allocated on the Go heap. One mutex guards a pool.
//
// # Non-goals
//
// It does not prefer a stream's own holes: it would sooner make a stream wait than grow, and
// [Stats] counts those waits. Streams that must never delay each other should have a pool each.
// Blocks never move, and never span segments.
package pool

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/internal/freeing"
	"github.com/allocheck/allocheck/gpu"
)

// A Pool is safe for concurrent use. Make one with [New]: the zero Pool is closed.
//
// Its errors wrap those of package allocators, or are the device's own.
type Pool struct {
	config
	device gpu.Device

	mu       sync.Mutex         // guards the rest
	segments []*segment         // oldest first
	leases   map[gpu.Ptr]*lease // nil once it is closed
	stats    Stats              // less what the segments know: holes and free bytes

	going     freeing.Pending // the Free of a segment that has left segments
	goingSize uint64          // of that segment

	spareLeases []*lease
	spareEvents []gpu.Event
}

type config struct{ limit, segmentSize uint64 }

// An Option adjusts a pool. One that makes no sense is reported by [New].
type Option func(*config)

// Limit sets the most bytes that the pool holds at once, rounded down to [gpu.Align]. By default it
// grows until the device refuses.
func Limit(bytes uint64) Option { return func(c *config) { c.limit = bytes } }

// SegmentSize sets how many bytes the pool takes from the device at a time, rounded down to
// [gpu.Align]. The default is 32 MiB. A larger request gets a segment of its own size, and the limit
// or the device can make one smaller.
func SegmentSize(bytes uint64) Option { return func(c *config) { c.segmentSize = bytes } }

// maxSize is the largest aligned size that a device can be asked for.
const maxSize = math.MaxInt &^ (gpu.Align - 1)

// New returns an empty pool. The device must outlive it.
func New(d gpu.Device, opts ...Option) (*Pool, error) {
	c := config{limit: math.MaxUint64, segmentSize: 32 << 20}
	for _, opt := range opts {
		if opt == nil {
			return nil, fmt.Errorf("pool: %w: an Option is nil", allocators.ErrOption)
		}
		opt(&c)
	}
	switch {
	case d == nil:
		return nil, fmt.Errorf("pool: %w: the device is nil", allocators.ErrOption)
	case c.limit < gpu.Align:
		return nil, fmt.Errorf("pool: %w: a limit of %d holds no block, the least being %d bytes", allocators.ErrOption, c.limit, gpu.Align)
	case c.segmentSize < gpu.Align || c.segmentSize > maxSize:
		return nil, fmt.Errorf("pool: %w: the segment size %d is not from %d to %d", allocators.ErrOption, c.segmentSize, gpu.Align, maxSize)
	}
	c.limit -= c.limit % gpu.Align
	c.segmentSize -= c.segmentSize % gpu.Align
	return &Pool{config: c, device: d, leases: map[gpu.Ptr]*lease{}}, nil
}

var errClosed = fmt.Errorf("pool: %w", allocators.ErrClosed)

func (p *Pool) closed() bool { return p.leases == nil }

// Trim gives the device back every segment that has no live block. It waits for the work that still
// uses them, and other calls wait for it. After an error, some segments may have gone.
//
// It returns when ctx ends, also from a device's Free that waits for other work. That Free goes on, and its
// segment counts in the limit but not in [Stats]. The next Trim or Close waits for it and returns its
// error, and so does an Alloc that needs the room.
func (p *Pool) Trim(ctx context.Context) error {
	if err := p.lock(ctx); err != nil {
		return fmt.Errorf("pool: waiting for another call: %w", err)
	}
	defer p.mu.Unlock()
	if p.closed() {
		return errClosed
	}
	if err := p.shrink(ctx); err != nil {
		return err
	}
	return p.closeSpareEvents()
}

// lock takes p.mu, unless ctx ends first: another call may hold it while it waits for the device.
func (p *Pool) lock(ctx context.Context) error {
	if p.mu.TryLock() {
		return nil
	}
	locked := make(chan struct{})
	go func() {
		p.mu.Lock()
		select {
		case locked <- struct{}{}:
		case <-ctx.Done():
			p.mu.Unlock()
		}
	}()
	select {
	case <-locked:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close waits for the device, and gives it back all memory, live blocks too. If the wait fails and
// the device is not lost, work may still run: the pool then stays open, and Close can be tried again.
// Closing a closed pool does nothing.
func (p *Pool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	if len(p.segments) > 0 {
		if err = p.device.Synchronize(context.Background()); err != nil && !errors.Is(err, gpu.ErrLost) {
			return fmt.Errorf("pool: waiting for the device: %w", err)
		}
	}
	err = firstOf(err, p.awaitRelease(context.Background()))
	for len(p.segments) > 0 {
		err = firstOf(err, p.release(context.Background(), 0))
	}
	p.leases, p.spareLeases, p.stats.Used = nil, nil, 0
	return firstOf(err, p.closeSpareEvents())
}

// firstOf keeps one error, because a lost device gives the same for every call.
func firstOf(first, second error) error {
	if first != nil {
		return first
	}
	return second
}
