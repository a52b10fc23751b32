// Package user stands for somebody else's module, with two bugs. .ci/checks/engines gives it a go.mod.
package user

import (
	"testing"

	"github.com/allocheck/allocheck/fuzz"
	"github.com/allocheck/allocheck/props"
)

// heap rounds sizes down to a multiple of step.
func heap(step int) props.Target {
	return props.ForHeap(props.Promises{MaxSize: 4096}, func(int) (props.Heap, error) {
		return props.Heap{Alloc: func(size int) ([]byte, error) { return make([]byte, size/step*step), nil }}, nil
	})
}

func FuzzBroken(f *testing.F) { fuzz.Native(f, heap(8)) }
func TestBroken(t *testing.T) { props.Check(t, heap(8)) }
func FuzzSound(f *testing.F)  { fuzz.Native(f, heap(1)) }

// FuzzParser has nothing to do with allocheck.
func FuzzParser(f *testing.F) {
	f.Add("", 0)
	f.Fuzz(func(_ *testing.T, text string, _ int) {
		if len(text) > 2 {
			panic("too long")
		}
	})
}
