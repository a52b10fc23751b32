package pool_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/pool"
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

// A block is freed while work on it is still to run, and another stream gets the memory safely.
func Example() {
	d := mock.New() // or cuda.Open(0)
	first, second := must(d.NewStream()), must(d.NewStream())
	p := must(pool.New(d, pool.Limit(1<<20)))

	a := must(p.Alloc(1000, first))
	check(first.Memset(a.Ptr(), 1, 1000), p.Free(a, first))
	b := must(p.Alloc(1000, second))
	check(second.Memset(b.Ptr(), 2, 1000), p.Free(b, second))
	fmt.Println("same memory:", a.Ptr() == b.Ptr(), "waits:", p.Stats().Waits)

	check(p.Close(), first.Close(), second.Close())
	fmt.Println("findings:", d.Close())
	// Output:
	// same memory: true waits: 1
	// findings: <nil>
}

// One stream fills a block and another reads it. Without Use, the second Memset would race with the Copy.
func ExamplePool_Use() {
	d := mock.New()
	loader, worker, loaded := must(d.NewStream()), must(d.NewStream()), must(d.NewEvent())
	p := must(pool.New(d, pool.SegmentSize(4096)))

	in, out := must(p.Alloc(256, loader)), must(p.Alloc(256, worker))
	check(loader.Memset(in.Ptr(), 1, 256), loader.Record(loaded))
	check(p.Use(in, worker), worker.Wait(loaded), worker.Copy(out.Ptr(), in.Ptr(), 256))
	check(p.Free(in, loader))

	next := must(p.Alloc(256, loader))
	check(loader.Memset(next.Ptr(), 2, 256))

	check(p.Close(), loaded.Close(), loader.Close(), worker.Close())
	fmt.Println("findings:", d.Close())
	// Output: findings: <nil>
}

func ExamplePool_Trim() {
	d := mock.New()
	s := must(d.NewStream())
	p := must(pool.New(d, pool.SegmentSize(1024), pool.Limit(2048)))

	a, _ := must(p.Alloc(1024, s)), must(p.Alloc(1024, s))
	_, err := p.Alloc(1, s)
	fmt.Println("full:", errors.Is(err, allocators.ErrNoSpace))

	check(p.Free(a, s), p.Trim(context.Background()))
	fmt.Println("held:", p.Stats().Capacity)
	check(p.Close(), s.Close(), d.Close())
	// Output:
	// full: true
	// held: 1024
}
