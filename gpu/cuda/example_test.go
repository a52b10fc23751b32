package cuda_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/cuda"
)

func ExampleOpen() {
	d, err := cuda.Open(0)
	if errors.Is(err, gpu.ErrNoDevice) {
		fmt.Println("this machine has no GPU:", err)
		return
	}
	fmt.Println(d.Name())
	if err := d.Close(); err != nil {
		log.Fatal(err)
	}
}

// An error of the driver keeps its code, and matches the error of package gpu that fits.
func ExampleError() {
	var err error = cuda.Error{Func: "cuMemAlloc_v2", Code: 2}
	fmt.Println(err)
	fmt.Println(errors.Is(err, gpu.ErrNoMemory))
	// Output:
	// cuMemAlloc_v2: CUDA_ERROR_OUT_OF_MEMORY (2)
	// true
}
