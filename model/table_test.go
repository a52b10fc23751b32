package model_test

import (
	"fmt"

	"github.com/allocheck/allocheck/model"
)

func ExampleTable() {
	table := model.Table{
		Memory:  make([]byte, 3),
		Inputs:  []model.Tensor{{Offset: 0, Size: 2}},
		Outputs: []model.Tensor{{Offset: 1, Size: 2}},
	}
	sum := func(memory []byte) { memory[2] = memory[0] + memory[1] }
	fmt.Println(table.Run([][]byte{{3, 4}}, sum))
	fmt.Println(table.Run([][]byte{{3}}, sum))
	// Output:
	// [[4 7]] <nil>
	// [] bad size
}
