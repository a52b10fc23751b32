package zerocopy_test

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/allocheck/allocheck/allocators/zerocopy"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// A model of one task, which doubles four bytes, runs on the caller's buffers.
func Example() {
	ctx, device := context.Background(), mock.New()
	stream := must(device.NewStream())
	memory, block := must(device.Alloc(8)), must(device.Alloc(16))
	x, y := memory, memory.Add(4)
	double := mock.NewKernel("double", func(r *mock.Run, _ []uint64) {
		args := r.Read(block, 16)
		in := r.Read(gpu.Ptr(binary.LittleEndian.Uint64(args)), 4)
		out := r.Write(gpu.Ptr(binary.LittleEndian.Uint64(args[8:])), 4)
		for i := range out {
			out[i] = 2 * in[i]
		}
	})

	table := must(zerocopy.New(device, stream,
		[]zerocopy.Tensor{{Name: "x", Size: 4, Address: x}},
		[]zerocopy.Tensor{{Name: "y", Size: 4, Address: y, Offset: 4}}))
	matched := must(table.Register(zerocopy.Task{
		Block: block, Args: make([]byte, 16),
		Slots: []zerocopy.Slot{{Offset: 0, Address: x}, {Offset: 8, Address: y}},
	}))
	fmt.Println(matched)

	in := []zerocopy.Buffer{{Address: must(device.Alloc(4)), Size: 4}}
	out := []zerocopy.Buffer{{Address: must(device.Alloc(4)), Size: 4}}
	check(stream.Memset(in[0].Address, 21, 4))
	check(table.Bind(ctx, "", in, out))
	check(stream.Launch(double, gpu.Grid{}))
	check(table.Finish())

	result := must(device.AllocPinned(4))
	check(stream.CopyToHost(result, out[0].Address))
	check(stream.Synchronize(ctx))
	fmt.Printf("%d\n", result.Readable())

	in[0].Size = 3
	fmt.Println(table.Bind(ctx, "", in, out))
	check(table.Close(ctx))
	// Output:
	// [true true]
	// [42 42 42 42]
	// zerocopy: input 0 "x" has 4 bytes, and its buffer 3: bad size
}
