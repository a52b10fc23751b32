package bump_test

import (
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bump"
)

func Example() {
	type node struct {
		name string
		next *node
	}
	var a bump.Arena
	for _, request := range []string{"first", "second"} {
		head := bump.New[node](&a)
		head.name, head.next = request, bump.New[node](&a)
		scratch := bump.Make[float64](&a, 3)
		fmt.Println(head.name, scratch, a.Stats().Blocks)
		scratch[0] = 1
		a.Reset()
	}
	// Output:
	// first [0 0 0] 3
	// second [0 0 0] 3
}

func ExampleLimit() {
	a, err := bump.NewArena(bump.Limit(1024))
	if err != nil {
		panic(err)
	}
	_, err = bump.TryMake[uint64](a, 129)
	fmt.Println(errors.Is(err, allocators.ErrNoSpace), a.Stats().Used)
	// Output: true 0
}

func ExampleArena_Rewind() {
	var a bump.Arena
	kept := bump.New[int64](&a)
	*kept = 7

	mark := a.Mark()
	bump.Make[byte](&a, 1000)
	if err := a.Rewind(mark); err != nil {
		panic(err)
	}
	fmt.Println(*kept, a.Stats().Used)
	// Output: 7 8
}

func ExampleAutorelease() {
	var a bump.Arena
	unlock := func(name string) { fmt.Println("unlock", name) }
	fmt.Println("use", bump.Autorelease(&a, "index", unlock), bump.Autorelease(&a, "log", unlock))
	a.Reset()
	// Output:
	// use index log
	// unlock log
	// unlock index
}

func ExampleSlice() {
	var a bump.Arena
	s := bump.NewSlice(&a, 1, 2, 3)
	s.Insert(0, s.Sub(1, 3).View()...)
	fmt.Println(s, s.At(-2), bump.Index(s, 1))
	fmt.Println(bump.Concat(&a, []int{0}, s.Sub(-2, s.Len()).View()))
	// Output:
	// [2 3 1 2 3] 2 2
	// [0 2 3]
}

func ExampleOwned() {
	var a bump.Arena
	var shape bump.Owned[int]
	shape.Set(bump.NewSlice(&a, 2, 3).View(), func(values []int) { fmt.Println("delete", values) })
	a.Reset()
	fmt.Println(shape.View())
	shape.Release()
	// Output:
	// [2 3]
	// delete [2 3]
}
