package gpu_test

import (
	"context"
	"errors"
	"fmt"
	"log"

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

// One stream copies to the device, and another copies back once an event says that it may.
func Example() {
	d := mock.New() // or cuda.Open(0)
	up, down, landed := must(d.NewStream()), must(d.NewStream()), must(d.NewEvent())
	p, host := must(d.Alloc(5)), must(d.AllocPinned(10))
	in, out := host.Slice(0, 5), host.Slice(5, 10)

	in.CopyFrom([]byte("hello"))
	check(up.CopyToDevice(p, in), up.Record(landed))
	check(down.Wait(landed), down.CopyToHost(out, p))
	check(down.Synchronize(context.Background()))
	fmt.Printf("%s\n", out.Readable())

	check(d.Free(p), d.FreePinned(host), landed.Close(), up.Close(), down.Close(), d.Close())
	// Output: hello
}
