package props_test

import (
	"context"
	"fmt"

	"github.com/allocheck/allocheck/props"
)

// A quota has a bug: it forgets to give back the old size of a key that is set again.
type quota struct {
	sizes map[uint64]uint64
	used  uint64
}

func (q *quota) set(key, size uint64) { q.sizes[key], q.used = size, q.used+size }

func (q *quota) remove(key uint64) {
	q.used -= q.sizes[key]
	delete(q.sizes, key)
}

func ExampleForMachine() {
	target := props.ForMachine(func(int) (props.Machine, error) {
		q := &quota{sizes: map[uint64]uint64{}}
		return props.Machine{Commands: []props.Command{
			{Name: "set", Args: []props.Arg{props.Key(), props.Between(1, 1<<20)}, Run: func(args []uint64) error {
				q.set(args[0], args[1])
				return nil
			}},
			{Name: "remove", Args: []props.Arg{props.Key()}, Run: func(args []uint64) error {
				if _, ok := q.sizes[args[0]]; !ok {
					return props.ErrSkip
				}
				if q.remove(args[0]); len(q.sizes) == 0 && q.used != 0 {
					return fmt.Errorf("it is empty, and has used %d", q.used)
				}
				return nil
			}},
		}}, nil
	})
	report, err := props.Run(context.Background(), target, props.Seed(1), props.MaxOps(10_000)) // in a test, props.Check(t, target)
	if err != nil {
		panic(err)
	}
	fmt.Println(report.Failure.Message)
	fmt.Print(report.Failure.Script)
	// Output:
	// remove(0): it is empty, and has used 1
	// allocheck 1
	// capacity 1
	// command set 0 1
	// command set 0 1
	// command remove 0
}
