package examples_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/allocheck/allocheck/props"
)

// forArrow describes any of Arrow's allocators, whose buffers are 64-aligned by its specification.
func forArrow(open func() memory.Allocator) props.Target {
	return props.ForHeap(props.Promises{Align: 64, Zeroed: true, Concurrent: true}, func(int) (props.Heap, error) {
		return arrowHeap(open()), nil
	})
}

func arrowHeap(a memory.Allocator) props.Heap {
	return props.Heap{
		Alloc:   func(size int) ([]byte, error) { return a.Allocate(size), nil },
		Realloc: func(b []byte, size int) ([]byte, error) { return a.Reallocate(size, b), nil },
		Free:    func(b []byte) error { a.Free(b); return nil },
	}
}

func TestArrowGoAllocator(t *testing.T) {
	props.Check(t, forArrow(func() memory.Allocator { return memory.NewGoAllocator() }), seeded...)
}
