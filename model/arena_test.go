package model_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/allocheck/allocheck/allocators"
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

func TestArenaPaddingDoesNotWrap(t *testing.T) {
	a := model.Arena{Capacity: math.MaxUint64 - 7}
	if _, err := a.Alloc(1<<63 + 8); err != nil {
		t.Fatal(err)
	}
	if offset, err := a.AllocAligned(8, 1<<63); !errors.Is(err, allocators.ErrNoSpace) {
		t.Errorf("got offset %d and error %v, where the next aligned offset is past 64 bits", offset, err)
	}
}
