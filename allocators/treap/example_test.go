package treap_test

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/treap"
)

func Example() {
	heap, err := treap.New(make([]byte, 4096))
	if err != nil {
		log.Fatal(err)
	}
	b, _ := heap.Alloc(5)
	copy(b, "hello")
	b, _ = heap.Realloc(b, 12)
	copy(b[5:], ", world")
	fmt.Printf("%s\n", b)

	fmt.Println(heap.Free(b))
	fmt.Println(errors.Is(heap.Free(b), allocators.ErrBadBlock))
	// Output:
	// hello, world
	// <nil>
	// true
}

func ExampleMap() {
	heap, err := treap.Map(1<<20, treap.Locked())
	if err != nil {
		log.Fatal(err)
	}
	_, _ = heap.Alloc(1<<18 - treap.Overhead)
	fmt.Println(heap.Stats().PercentFree(), heap.Close())
	// Output: 75 <nil>
}

func ExampleHeap_Dump() {
	heap, err := treap.Map(4096)
	if err != nil {
		log.Fatal(err)
	}
	first, _ := heap.Alloc(100)
	_, _ = heap.Alloc(1000)
	if err := errors.Join(heap.Free(first), heap.Dump(os.Stdout), heap.Close()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1024 of 4096 bytes used; blocks 1, holes 2
	//          0        128  hole
	//        128       1024  block of 1000
	//       1152       2944  hole
}
