package mock_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
)

func check(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// A buffer is refilled while its copy may still run. The race is reported even when the bytes come out right.
func Example() {
	for _, order := range []mock.Order{mock.Early, mock.Late} {
		d := mock.New(mock.Schedule(order))
		s, p, in, out := must(d.NewStream()), must(d.Alloc(3)), must(d.AllocPinned(3)), must(d.AllocPinned(3))

		in.CopyFrom([]byte("one"))
		check(s.CopyToDevice(p, in))
		in.CopyFrom([]byte("two")) // too soon
		check(s.CopyToHost(out, p), s.Synchronize(context.Background()))

		fmt.Printf("%s, race: %v\n", out.Readable(), errors.Is(d.Err(), mock.Race))
	}
	// Output:
	// one, race: true
	// two, race: true
}

func ExampleNewKernel() {
	increment := mock.NewKernel("increment", func(r *mock.Run, args []uint64) {
		data := r.Write(gpu.Ptr(args[0]), int(args[1]))
		for i := range data {
			data[i]++
		}
	})
	d := mock.New()
	s, p, host := must(d.NewStream()), must(d.Alloc(4)), must(d.AllocPinned(4))
	check(s.Memset(p, 7, 3), s.Launch(increment, gpu.Grid{}, uint64(p), 2))
	check(s.CopyToHost(host, p), s.Synchronize(context.Background()))
	fmt.Printf("% x\n", host.Readable())
	// Output: 08 08 07 db
}

func ExampleDevice_Fail() {
	d := mock.New()
	d.Fail(mock.Fault{Call: mock.CallAlloc, Nth: 2})
	for range 3 {
		_, err := d.Alloc(64)
		fmt.Println(err)
	}
	fmt.Println("leak:", errors.Is(d.Close(), mock.Leak))
	// Output:
	// <nil>
	// mock: Alloc: out of memory: injected fault
	// <nil>
	// leak: true
}
