package model_test

import (
	"fmt"

	"github.com/allocheck/allocheck/model"
)

func ExampleQueue() {
	q := model.Queue[string]{Capacity: 2}
	fmt.Println(q.TryPop())
	fmt.Println(q.TryPush("a"))
	fmt.Println(q.TryPush("b"))
	fmt.Println(q.TryPush("c"))
	before := q.Clone()
	q.Close()
	fmt.Println(q.TryPop())
	fmt.Println(q.TryPush("d"))
	fmt.Println(q.TryPop())
	fmt.Println(q.TryPop())
	fmt.Println(q.Len(), before.Items())
	// Output:
	//  false <nil>
	// true <nil>
	// true <nil>
	// false <nil>
	// a true <nil>
	// false closed
	// b true <nil>
	//  false closed
	// 0 [a b]
}
