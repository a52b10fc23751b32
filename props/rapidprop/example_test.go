package rapidprop_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/allocheck/allocheck/props"
	"github.com/allocheck/allocheck/props/rapidprop"
)

// rapid.Check needs a test, so this example is compiled and not run.
func ExampleProperty() {
	var t *testing.T // that of your test

	target := props.ForHeap(props.Promises{MaxSize: 1024, Zeroed: true}, func(int) (props.Heap, error) {
		return props.Heap{Alloc: func(size int) ([]byte, error) { return make([]byte, size), nil }}, nil
	})
	rapid.Check(t, rapidprop.Property(target))
}
