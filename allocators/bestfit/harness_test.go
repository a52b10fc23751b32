package bestfit_test

import (
	"testing"

	"github.com/allocheck/allocheck/allocators/bestfit"
	"github.com/allocheck/allocheck/props"
)

func TestHarness(t *testing.T) {
	for name, c := range map[string]struct {
		granule, base, capacity uint64
		locked                  bool
		steps                   int64
	}{
		"bytes":  {granule: 1, capacity: 1 << 40, steps: 150_000},
		"top":    {granule: 256, base: 1 << 63, capacity: 1 << 63, steps: 100_000},
		"locked": {granule: 8, base: 24, capacity: 1 << 20, locked: true, steps: 5000},
	} {
		promises := props.Promises{
			MaxCapacity: c.capacity, Granule: c.granule, Align: c.granule, Concurrent: c.locked,
			Bounded: true, Recovers: true, RejectsBadFree: true, Fit: props.BestFit,
		}
		opts := []bestfit.Option{bestfit.Granule(c.granule), bestfit.Base(c.base)}
		if c.locked {
			opts = append(opts, bestfit.Locked())
		}
		target := props.ForRanges(promises, func(capacity uint64) (props.Ranges[bestfit.Block], error) {
			a, err := bestfit.New(capacity, opts...)
			return props.Ranges[bestfit.Block]{
				Alloc: a.Alloc, AllocAligned: a.AllocAligned, Offset: bestfit.Block.Offset, Free: a.Free,
				Reset: a.Reset, Validate: a.Validate, Base: c.base,
			}, err
		})
		t.Run(name, func(t *testing.T) { props.Check(t, target, props.Seed(1), props.MaxOps(c.steps)) })
	}
}
