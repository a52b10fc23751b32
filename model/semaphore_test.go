package model_test

import (
	"fmt"
	"math"

	"github.com/allocheck/allocheck/model"
)

func ExampleSemaphore() {
	s := model.Semaphore{Capacity: 3}
	fmt.Println(s.TryAcquire(2), s.TryAcquire(2), s.TryAcquire(math.MaxInt64), s.TryAcquire(1))
	s.Release(2)
	fmt.Println(s.Held(), s.Free())
	// Output:
	// true false false true
	// 1 2
}
