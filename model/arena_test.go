package model_test

import (
	"fmt"

	"github.com/allocheck/allocheck/model"
)

func ExampleArena() {
	a := model.Arena{Base: 8, Capacity: 64}
	fmt.Println(a.Alloc(1))
	mark := a.Mark()
	fmt.Println(a.AllocAligned(33, 32))
	fmt.Println(a.Alloc(1))
	fmt.Println(a.Rewind(mark), a.Rewind(mark+1))
	fmt.Println(a.Alloc(56))
	// Output:
	// 8 <nil>
	// 32 <nil>
	// 0 no space
	// <nil> not a live block
	// 16 <nil>
}
