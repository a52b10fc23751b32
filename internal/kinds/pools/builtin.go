package pools

import (
	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/pool"
	"github.com/allocheck/allocheck/gpu"
)

// Builtin returns allocators/pool as a target on the devices that open makes, or if that is nil on the mock.
func Builtin(open func() (gpu.Device, error)) Target[pool.Block] {
	return Target[pool.Block]{Device: open, New: func(d gpu.Device, limit, segment uint64) (Pool[pool.Block], error) {
		p, err := pool.New(d, pool.Limit(limit), pool.SegmentSize(segment))
		return builtin{p}, err
	}}
}

type builtin struct{ *pool.Pool }

func (b builtin) Stats() allocators.Stats { return b.Pool.Stats().Stats }
