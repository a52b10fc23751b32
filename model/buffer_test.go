package model_test

import (
	"fmt"

	"github.com/allocheck/allocheck/model"
)

func ExampleBuffer() {
	for _, b := range []model.Buffer{{Capacity: 4}, {Capacity: 4, AllOrNothing: true}, {Capacity: 4, Overwrites: true}} {
		fmt.Println(b.Put([]byte("abc")), b.Put([]byte("def")), b.Discard(1), string(b.Peek(9)), b.Len())
	}
	// Output:
	// 3 1 1 bcd 3
	// 3 0 1 bc 2
	// 3 3 1 def 3
}
