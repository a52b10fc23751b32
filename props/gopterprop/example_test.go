package gopterprop_test

import (
	"github.com/leanovate/gopter"

	"github.com/allocheck/allocheck/props"
	"github.com/allocheck/allocheck/props/gopterprop"
)

func ExampleProperty() {
	target := props.ForHeap(props.Promises{MaxSize: 1024, Zeroed: true}, func(int) (props.Heap, error) {
		return props.Heap{Alloc: func(size int) ([]byte, error) { return make([]byte, size), nil }}, nil
	})
	parameters := gopter.DefaultTestParameters()
	parameters.MinSuccessfulTests = 5
	properties := gopter.NewProperties(parameters)
	properties.Property("keeps its promises", gopterprop.Property(target))
	properties.Run(gopter.ConsoleReporter(false)) // in a test: properties.TestingRun(t)
	// Output: + keeps its promises: OK, passed 5 tests.
}
