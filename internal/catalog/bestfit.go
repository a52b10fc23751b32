package catalog

import (
	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bestfit"
	"github.com/allocheck/allocheck/props"
)

func init() {
	register(Entry{
		Name: "bestfit", About: "exact best fit over offsets, to the byte, in up to 1 TiB",
		Target: bestfitTarget(props.Promises{Granule: 1, MinCapacity: 1, MaxCapacity: 1 << 40}, 0),
	})
	register(Entry{
		Name: "bestfit/locked", About: "best fit for many goroutines, in granules of 8 from an odd multiple of 8",
		Target: bestfitTarget(props.Promises{Granule: 8, MaxCapacity: 1 << 24, Concurrent: true}, 1<<32-8),
	})
	register(Entry{
		Name: "bestfit/high", About: "best fit in granules of 256, in a region that reaches the top of 64 bits",
		Target: bestfitTarget(props.Promises{Granule: 256, MaxCapacity: 1 << 63, MaxAlign: 1 << 63}, 1<<63-256),
	})
}

// bestfitTarget adds to p what best fit always promises.
func bestfitTarget(p props.Promises, base uint64) props.Target {
	p.Bounded, p.Recovers, p.RejectsBadFree, p.Fit, p.Align = true, true, true, props.BestFit, p.Granule
	p.Full = allocators.ErrNoSpace
	opts := []bestfit.Option{bestfit.Granule(p.Granule), bestfit.Base(base)}
	if p.Concurrent {
		opts = append(opts, bestfit.Locked())
	}
	return props.ForRanges(p, func(capacity uint64) (props.Ranges[bestfit.Block], error) {
		a, err := bestfit.New(capacity, opts...)
		if err != nil {
			return props.Ranges[bestfit.Block]{}, err
		}
		return props.Ranges[bestfit.Block]{
			Alloc: a.Alloc, AllocAligned: a.AllocAligned, Offset: bestfit.Block.Offset, Free: a.Free,
			Reset: a.Reset, Validate: a.Validate, Base: base,
		}, nil
	})
}
