package catalog

import (
	"context"

	"github.com/allocheck/allocheck/allocators/pool"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/props/gpuprop"
)

func init() {
	register(Entry{
		Name: "pool/described", About: "the stream-ordered pool with no limit, described as anyone's would be",
		Target: gpuprop.ForPool(describePool),
	})
}

func describePool(d gpu.Device) (gpuprop.Pool, error) {
	p, err := pool.New(d, pool.SegmentSize(16<<10))
	blocks := map[gpu.Ptr]pool.Block{}
	return gpuprop.Pool{
		Alloc: func(size int, s gpu.Stream) (gpu.Ptr, error) {
			b, err := p.Alloc(size, s)
			blocks[b.Ptr()] = b
			return b.Ptr(), err
		},
		Free:     func(ptr gpu.Ptr, s gpu.Stream) error { return p.Free(blocks[ptr], s) },
		Use:      func(ptr gpu.Ptr, s gpu.Stream) error { return p.Use(blocks[ptr], s) },
		Trim:     func() error { return p.Trim(context.Background()) },
		Validate: p.Validate,
		Close:    p.Close,
	}, err
}
