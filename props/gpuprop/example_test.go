package gpuprop_test

import (
	"context"
	"fmt"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/props"
	"github.com/allocheck/allocheck/props/gpuprop"
)

// This pool has a bug: its free lists are by size alone, so a block passes to another stream with no
// event between.
func ExampleForPool() {
	target := gpuprop.ForPool(func(d gpu.Device) (gpuprop.Pool, error) {
		sizes, free := map[gpu.Ptr]int{}, map[int][]gpu.Ptr{}
		return gpuprop.Pool{
			Alloc: func(size int, _ gpu.Stream) (gpu.Ptr, error) {
				if list := free[size]; len(list) > 0 {
					free[size] = list[1:]
					return list[0], nil
				}
				p, err := d.Alloc(size)
				sizes[p] = size
				return p, err
			},
			Free: func(p gpu.Ptr, _ gpu.Stream) error {
				free[sizes[p]] = append(free[sizes[p]], p)
				return nil
			},
		}, nil
	})
	report, err := props.Run(context.Background(), target, props.Exhaustive(3), props.ShrinkBudget(0)) // in a test, props.Check(t, target)
	if err != nil {
		panic(err)
	}
	fmt.Println(report.Failure.Rule)
	fmt.Print(report.Failure.Script)
	// Output:
	// race
	// allocheck 1
	// a = alloc-on 1 1
	// free a
	// b = alloc-on 1 2
}
