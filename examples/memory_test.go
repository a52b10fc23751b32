package examples_test

import (
	"strings"
	"testing"

	"modernc.org/memory"

	"github.com/allocheck/allocheck/fuzz"
	"github.com/allocheck/allocheck/props"
)

var moderncMemory = props.ForHeap(props.Promises{Align: 16}, func(int) (props.Heap, error) {
	a := new(memory.Allocator)
	return props.Heap{Alloc: a.Malloc, Realloc: a.Realloc, Free: a.Free, Close: a.Close}, nil
})

func TestModerncMemory(t *testing.T) { props.Check(t, moderncMemory, seeded...) }
func FuzzModerncMemory(f *testing.F) { fuzz.Native(f, moderncMemory) }

func openCalloc(int) (props.Heap, error) {
	a := new(memory.Allocator)
	trim := props.Action{Name: "trim", Run: func(uint64) error { return a.Trim() }}
	return props.Heap{Alloc: a.Calloc, Realloc: a.Realloc, Free: a.Free, Close: a.Close, Extra: []props.Action{trim}}, nil
}

// Calloc is documented to be like Malloc, which returns nil for 0 bytes.
func TestModerncCallocPanicsOnZero(t *testing.T) {
	f := mustFind(t, props.ForHeap(props.Promises{Align: 16, Zeroed: true}, openCalloc), props.RulePanic, 1)
	if !strings.Contains(f.Script, "a = alloc 0\n") {
		t.Errorf("the script does not ask for 0 bytes:\n%s", f.Script)
	}

	defer func() { confirm(t, recover() != nil, true) }()
	_, _ = new(memory.Allocator).Calloc(0)
}

func TestModerncCallocAboveZero(t *testing.T) {
	props.Check(t, props.ForHeap(props.Promises{Align: 16, Zeroed: true, NoZeroSize: true}, openCalloc), seeded...)
}
