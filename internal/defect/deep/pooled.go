package deep

import (
	"math/bits"

	"github.com/allocheck/allocheck/props"
)

// A pooledHeap keeps buffers by powers of two, and makes a larger one to measure. Its threshold is read
// from a table, and shows in the capacity of a block.
type pooledHeap struct {
	self          pooledMethods
	largestPooled int
	pools         [32][][]byte
}

// pooledMethods are those that a defect can replace.
type pooledMethods interface{ tooLarge(size int) bool }

func (h *pooledHeap) tooLarge(size int) bool { return size > h.largestPooled }

func (h *pooledHeap) alloc(size int) ([]byte, error) {
	if h.self.tooLarge(size) {
		return make([]byte, size), nil
	}
	power := bits.Len(uint(size - 1))
	if len(h.pools[power]) == 0 {
		return make([]byte, size, 1<<power), nil
	}
	return pop(&h.pools[power])[: size : 1<<power], nil
}

func (h *pooledHeap) free(b []byte) error {
	if len(b) <= h.largestPooled {
		power := bits.Len(uint(len(b) - 1))
		h.pools[power] = append(h.pools[power], b)
	}
	return nil
}

func (h *pooledHeap) describe() props.Heap {
	h.largestPooled = tuning.largestPooled
	return props.Heap{Alloc: h.alloc, Free: h.free}
}
