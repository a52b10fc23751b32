package bestfit_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bestfit"
)

func Example() {
	a, err := bestfit.New(80<<30, bestfit.Granule(256)) // 80 GiB that are somewhere else
	if err != nil {
		log.Fatal(err)
	}
	weights, _ := a.Alloc(1000)
	scratch, _ := a.Alloc(6 << 30)
	fmt.Println(weights.Offset(), weights.Size(), scratch.Offset())

	fmt.Println(a.Free(weights))
	fmt.Println(errors.Is(a.Free(weights), allocators.ErrBadBlock))
	for hole := range a.Holes() {
		fmt.Printf("%+v\n", hole)
	}
	// Output:
	// 0 1024 1024
	// <nil>
	// true
	// {Offset:0 Size:1024}
	// {Offset:6442451968 Size:79456893952}
}

func ExampleAllocator_AllocAligned() {
	a, err := bestfit.New(1<<20, bestfit.Base(0x7f00))
	if err != nil {
		log.Fatal(err)
	}
	page, _ := a.AllocAligned(4096, 4096)
	small, _ := a.Alloc(100) // the padding is a hole like any other
	fmt.Printf("%#x %#x\n", page.Offset(), small.Offset())
	// Output: 0x8000 0x7f00
}
