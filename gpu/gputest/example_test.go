package gputest_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/gputest"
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

func ExampleChecksum() {
	d := mock.New() // or cuda.Open(0)
	s, src, out, host := must(d.NewStream()), must(d.Alloc(3)), must(d.Alloc(8)), must(d.AllocPinned(8))
	const rounds = 100

	check(s.Memset(src, 'x', 3))
	check(s.Launch(must(gputest.Checksum(d)), gpu.Grid{}, uint64(src), 3, rounds, uint64(out)))
	check(s.CopyToHost(host, out), s.Synchronize(context.Background()))

	fmt.Println(binary.LittleEndian.Uint64(host.Readable()) == gputest.Sum([]byte("xxx"), rounds))
	// Output: true
}
