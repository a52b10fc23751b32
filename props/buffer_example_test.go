package props_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/allocheck/allocheck/props"
)

func ExampleBufferOf() {
	target := props.ForBuffer(props.BufferPromises{Unbounded: true}, func(capacity int) (props.Buffer, error) {
		return props.BufferOf(bytes.NewBuffer(make([]byte, 0, capacity))), nil
	})
	report, err := props.Run(context.Background(), target, props.Seed(1), props.MaxOps(10_000)) // in a test, props.Check(t, target)
	fmt.Println(report.Failure, err)
	// Output: no failure <nil>
}

func ExampleForBuffer() {
	pipe := props.BufferPromises{Blocks: true, Holds: func(int) int { return 0 }}
	target := props.ForBuffer(pipe, func(int) (props.Buffer, error) {
		r, w := io.Pipe()
		return props.Buffer{Write: w.Write, Read: r.Read, Close: w.Close}, nil
	})
	report, err := props.Run(context.Background(), target, props.Seed(1), props.MaxOps(1000))
	fmt.Println(report.Failure, err)
	// Output: no failure <nil>
}

// This budget has a bug: it takes the amount before it looks, and keeps it when it refuses.
func ExampleForSemaphore() {
	target := props.ForSemaphore(props.SemaphorePromises{}, func(capacity int64) (props.Semaphore, error) {
		var held atomic.Int64
		return props.Semaphore{
			TryAcquire: func(n int64) bool { return held.Add(n) <= capacity },
			Release:    func(n int64) { held.Add(-n) },
		}, nil
	})
	report, err := props.Run(context.Background(), target, props.Exhaustive(3), props.ShrinkBudget(0))
	if err != nil {
		panic(err)
	}
	fmt.Print(report.Failure.Code)
	// Output:
	// sem, err := open(1)
	// if err != nil {
	// 	panic(err)
	// }
	// sem.TryAcquire(1) // TryAcquire(1) -> ok
	// sem.TryAcquire(1) // TryAcquire(1) -> refused
	// sem.Release(1) // Release(1)
	// ok := sem.TryAcquire(1) // TryAcquire(1) -> refused
	// if !ok {
	// 	panic("full: TryAcquire(1) was refused, and 1 of 1 is free")
	// }
}
