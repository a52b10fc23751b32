package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bestfit"
	"github.com/allocheck/allocheck/gpu"
)

// A segment is one allocation from the device.
type segment struct {
	base   gpu.Ptr
	size   uint64
	heap   *bestfit.Allocator // its offsets are device addresses
	fences []fence            // in order of where they start
}

func (seg *segment) empty() bool { return seg.heap.Stats().Blocks == 0 }

var errLimit = fmt.Errorf("pool: %w: no hole fits, and the limit leaves no room for a segment that would", allocators.ErrNoSpace)

// place finds room for an aligned size.
func (p *Pool) place(size uint64) (*segment, Block, error) {
	for _, seg := range p.segments {
		if b, err := seg.heap.Alloc(size); err == nil {
			return seg, Block{b}, nil
		}
	}
	if err := p.grow(size); err != nil {
		return nil, Block{}, err
	}
	return p.place(size)
}

// grow adds a segment of at least size bytes.
func (p *Pool) grow(size uint64) error {
	if p.going.Active() && max(size, p.segmentSize) > p.limit-p.stats.Capacity-p.goingSize {
		if err := p.awaitRelease(context.Background()); err != nil {
			return err
		}
	}
	if size > p.limit-p.stats.Capacity {
		if size > p.limit-p.occupied() {
			return errLimit
		}
		if err := p.shrink(context.Background()); err != nil {
			return err
		}
	}
	err := p.add(min(max(size, p.segmentSize), p.limit-p.stats.Capacity))
	if !errors.Is(err, gpu.ErrNoMemory) {
		return err
	}
	if err := p.shrink(context.Background()); err != nil {
		return err
	}
	if err = p.add(size); errors.Is(err, gpu.ErrNoMemory) {
		return fmt.Errorf("%w: %w", err, allocators.ErrNoSpace)
	}
	return err
}

// occupied returns the size of the segments that have a live block.
func (p *Pool) occupied() (size uint64) {
	for _, seg := range p.segments {
		if !seg.empty() {
			size += seg.size
		}
	}
	return size
}

func (p *Pool) add(size uint64) error {
	base, err := p.device.Alloc(int(size))
	if err != nil {
		return fmt.Errorf("pool: taking a segment: %w", err)
	}
	heap, err := bestfit.New(size, bestfit.Base(uint64(base)), bestfit.Granule(gpu.Align))
	if err != nil {
		return errors.Join(fmt.Errorf("pool: the device gave a segment at %v: %w", base, err), p.device.Free(base))
	}
	p.segments = append(p.segments, &segment{base: base, size: size, heap: heap})
	p.stats.Capacity += size
	return nil
}

// shrink releases the empty segments. Freeing orders nothing, so the host waits for their fences.
func (p *Pool) shrink(ctx context.Context) error {
	if err := p.awaitRelease(ctx); err != nil {
		return err
	}
	for i := len(p.segments) - 1; i >= 0; i-- {
		if !p.segments[i].empty() {
			continue
		}
		for _, f := range p.segments[i].fences {
			if err := f.event.Synchronize(ctx); err != nil {
				return fmt.Errorf("pool: waiting for a segment's last use: %w", err)
			}
		}
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("pool: %w", err)
		}
		if err := p.release(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

// release frees a segment. It is gone even if the device gives an error, after which nobody can say
// whether its memory is still there.
func (p *Pool) release(ctx context.Context, i int) error {
	seg := p.segments[i]
	p.segments = slices.Delete(p.segments, i, i+1)
	p.stats.Capacity -= seg.size
	p.retire(seg.fences)
	p.goingSize = seg.size
	return releaseError(p.going.Run(ctx, p.device, func() error { return p.device.Free(seg.base) }))
}

// awaitRelease waits for a release that has outlasted its context, if there is one.
func (p *Pool) awaitRelease(ctx context.Context) error { return releaseError(p.going.Wait(ctx)) }

func releaseError(err error) error {
	if err != nil {
		return fmt.Errorf("pool: giving back a segment: %w", err)
	}
	return nil
}
