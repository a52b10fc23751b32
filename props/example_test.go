package props_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/allocators/bestfit"
	"github.com/allocheck/allocheck/allocators/treap"
	"github.com/allocheck/allocheck/props"
)

func ExampleForHeap() {
	target := props.ForHeap(props.Promises{Bounded: true, Recovers: true, Align: 16}, func(capacity int) (props.Heap, error) {
		h, err := treap.New(make([]byte, capacity))
		if err != nil {
			return props.Heap{}, err
		}
		return props.Heap{Alloc: h.Alloc, Realloc: h.Realloc, Free: h.Free, Validate: h.Validate}, nil
	})
	report, err := props.Run(context.Background(), target, props.Seed(1), props.MaxOps(10_000)) // in a test, props.Check(t, target)
	fmt.Println(report.Failure, err)
	// Output: no failure <nil>
}

func ExampleForRanges() {
	target := props.ForRanges(props.Promises{Bounded: true, Fit: props.BestFit}, func(capacity uint64) (props.Ranges[bestfit.Block], error) {
		a, err := bestfit.New(capacity)
		if err != nil {
			return props.Ranges[bestfit.Block]{}, err
		}
		return props.Ranges[bestfit.Block]{Alloc: a.Alloc, Offset: bestfit.Block.Offset, Free: a.Free}, nil
	})
	report, err := props.Run(context.Background(), target, props.Exhaustive(3))
	fmt.Println(report.Failure, report.Enumerated, err)
	// Output: no failure 3 <nil>
}

// stack is an allocator with a bug: the sum in its check can wrap.
var stack = props.ForRanges(props.Promises{Bounded: true}, func(capacity uint64) (props.Ranges[uint64], error) {
	var top uint64
	return props.Ranges[uint64]{
		Alloc: func(size uint64) (uint64, error) {
			if top+size > capacity {
				return 0, errors.New("full")
			}
			top += size
			return top - size, nil
		},
		Offset: func(offset uint64) uint64 { return offset },
	}, nil
})

func ExampleRun() {
	report, err := props.Run(context.Background(), stack, props.Seed(1), props.MaxOps(100_000))
	if err != nil {
		panic(err)
	}
	fmt.Println(report.Failure.Rule)
	fmt.Print(report.Failure.Script)
	// Output:
	// bounds
	// allocheck 1
	// capacity 256
	// a = alloc 1
	// b = alloc 18446744073709551615
}

func ExampleReplay() {
	report, err := props.Replay(context.Background(), stack, `allocheck 1
		capacity 4KiB
		header = alloc 64
		huge = alloc 0xffff_ffff_ffff_ffc0`)
	if err != nil {
		panic(err)
	}
	fmt.Println(report.Failure.Message)
	// Output: b was granted 18446744073709551552 bytes, in a region of 4096
}
