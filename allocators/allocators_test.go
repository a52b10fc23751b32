package allocators_test

import (
	"fmt"

	"github.com/allocheck/allocheck/allocators"
)

func ExampleStats_PercentFree() {
	fmt.Println(allocators.Stats{Capacity: 200, Used: 150, Free: 50}.PercentFree())
	fmt.Println(allocators.Stats{}.PercentFree())
	// Output:
	// 25
	// 0
}
