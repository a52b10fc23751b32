// Package kit makes the Checks of the package above it.
package kit

import (
	"testing"

	"github.com/allocheck/allocheck/props"
)

// Verify checks a heap that rounds sizes down to a multiple of step.
func Verify(t *testing.T, step int) {
	props.Check(t, props.ForHeap(props.Promises{MaxSize: 4096}, func(int) (props.Heap, error) {
		return props.Heap{Alloc: func(size int) ([]byte, error) { return make([]byte, size/step*step), nil }}, nil
	}), props.MaxOps(1000))
}
