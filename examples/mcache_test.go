package examples_test

import (
	"testing"

	"github.com/bytedance/gopkg/lang/mcache"

	"github.com/allocheck/allocheck/props"
)

// mcache is one global pool, which every run shares. It rounds capacities up to a power of two,
// and OwnsCap checks that the caller may use all of that.
func TestMcache(t *testing.T) {
	target := props.ForHeap(props.Promises{OwnsCap: true, Concurrent: true}, func(int) (props.Heap, error) {
		return props.Heap{
			Alloc: func(size int) ([]byte, error) { return mcache.Malloc(size), nil },
			Free:  func(b []byte) error { mcache.Free(b); return nil },
		}, nil
	})
	props.Check(t, target, seeded...)
}
