package examples_test

import (
	"runtime"
	"testing"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/allocheck/allocheck/props"
)

// The pool has no figure for what it holds, so its footprint is Go's whole heap, garbage and all.
func TestLibp2pBufferPool(t *testing.T) {
	target := props.ForHeap(props.Promises{MaxSize: 1 << 16, OwnsCap: true, Concurrent: true}, func(int) (props.Heap, error) {
		p := new(pool.BufferPool)
		return props.Heap{
			Alloc: func(size int) ([]byte, error) { return p.Get(size), nil },
			Free:  func(b []byte) error { p.Put(b); return nil },
			Footprint: func() uint64 {
				var stats runtime.MemStats
				runtime.ReadMemStats(&stats)
				return stats.HeapAlloc
			},
		}, nil
	})
	props.Check(t, target, props.Seed(1), props.MaxOps(20_000))
}
