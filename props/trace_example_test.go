package props_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/allocheck/allocheck/props"
)

func ExampleTrace() {
	// This allocator has a bug: Free takes any block for the one on top.
	target := props.ForRanges(props.Promises{}, func(uint64) (props.Ranges[[2]uint64], error) {
		var top uint64
		return props.Ranges[[2]uint64]{
			Alloc:  func(size uint64) ([2]uint64, error) { top += size; return [2]uint64{top - size, size}, nil },
			Offset: func(block [2]uint64) uint64 { return block[0] },
			Free:   func(block [2]uint64) error { top -= block[1]; return nil },
		}, nil
	})
	mtrace := strings.NewReader(`= Start
@ ./program:[0x12f0] + 0x5570a0 0x30
@ ./program:[0x1300] - 0x5570a0
@ ./program:[0x130f] + 0x5570a0 0x15
@ ./program:[0x1324] < 0x5570a0
@ ./program:[0x1324] > 0x5571b0 0x64
@ ./program:[0x1341] + 0x5570a0 0x20
`)
	report, err := props.Run(context.Background(), target, props.Trace(mtrace))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(report.Failure.Rule, "in", report.Failure.Steps, "steps")
	// Output: overlap in 4 steps
}

func ExampleRecord() {
	heap := props.Record(props.Heap{
		Alloc: func(size int) ([]byte, error) { return make([]byte, size), nil },
		Free:  func([]byte) error { return nil },
	}, os.Stdout)

	header, _ := heap.Alloc(16)
	body, _ := heap.Alloc(300)
	_ = heap.Free(header)
	_ = heap.Free(body)
	// Output:
	// allocheck 1
	// a = alloc 16
	// b = alloc 300
	// free a
	// free b
}
