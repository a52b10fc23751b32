package queue_test

import (
	"context"
	"fmt"

	"github.com/allocheck/allocheck/allocators/queue"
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

// A producer fills pinned buffers that come back to it through a channel, and a consumer reads each
// batch on a stream of its own.
func Example() {
	ctx, device := context.Background(), mock.New()
	pinned := must(device.AllocPinned(4 * 5))
	buffers := make(chan gpu.Pinned, 3)
	for i := range cap(buffers) {
		buffers <- pinned.Slice(5*i, 5*i+5)
	}
	q := must(queue.New(device, 2, []int{5}, queue.Release(func(p gpu.Pinned) { buffers <- p })))

	go func() {
		for _, word := range []string{"alpha", "bravo", "delta", "gamma"} {
			p := <-buffers
			p.CopyFrom([]byte(word))
			check(q.Push(ctx, p))
		}
		check(q.Close())
	}()

	stream, result := must(device.NewStream()), pinned.Slice(15, 20)
	for batch, err := q.Front(ctx); err == nil; batch, err = q.Front(ctx) {
		check(stream.CopyToHost(result, batch.Column(0))) // stands for a kernel
		check(q.Pop(ctx, stream))                         // the slot is reused only after that
		check(stream.Synchronize(ctx))
		fmt.Printf("%s\n", result.Readable())
	}

	check(q.Free(ctx))
	check(stream.Close())
	check(device.FreePinned(pinned))
	fmt.Println("races and leaks:", device.Close())
	// Output:
	// alpha
	// bravo
	// delta
	// gamma
	// races and leaks: <nil>
}

// A lease keeps its slot, so several consumers can each work on a batch.
func ExampleQueue_Take() {
	ctx, device := context.Background(), mock.New()
	features, labels := must(device.AllocPinned(1024)), must(device.AllocPinned(16))
	q := must(queue.New(device, 1, []int{1024, 16}))
	check(q.Push(ctx, features, labels))

	lease := must(q.Take(ctx))
	fmt.Println("labels at offset", uint64(lease.Column(1)-lease.Column(0)))
	fmt.Println(q.TryPush(features, labels))
	check(lease.Done(nil))
	fmt.Println(q.TryPush(features, labels))
	// Output:
	// labels at offset 1024
	// false <nil>
	// true <nil>
}
