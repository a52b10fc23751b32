package fuzz_test

import (
	"fmt"
	"testing"

	"github.com/allocheck/allocheck/fuzz"
	"github.com/allocheck/allocheck/props"
)

var target = props.ForHeap(props.Promises{MaxSize: 1024, Zeroed: true}, func(int) (props.Heap, error) {
	return props.Heap{Alloc: func(size int) ([]byte, error) { return make([]byte, size), nil }}, nil
})

// A fuzz function needs the go command to call it, so this example is compiled and not run.
func ExampleNative() {
	var f *testing.F // that of your func FuzzHeap(f *testing.F)
	fuzz.Native(f, target)
}

func ExampleBytes() {
	// This is the whole of an entry for go-fuzz or libFuzzer.
	entry := func(data []byte) int { return fuzz.Bytes(target, data) }
	fmt.Println(entry([]byte("any bytes are a script")), entry(nil))
	// Output: 1 0
}
