//go:build cgo

package examples_test

import (
	"reflect"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/arrow/memory/mallocator"

	"github.com/allocheck/allocheck/props"
)

// At v18.1.0 Mallocator returns what calloc does, which is aligned to 16 bytes. v18.4.1 pads it.
func TestArrowMallocator(t *testing.T) {
	target := forArrow(func() memory.Allocator { return mallocator.NewMallocator() })
	if *old {
		// Whether one block is misaligned is up to calloc's past, but of a few in a row one is.
		mustFind(t, target, props.RuleAlignment, 4)

		a, offsets := mallocator.NewMallocator(), uintptr(0)
		for range 64 {
			b := a.Allocate(1)
			defer a.Free(b)
			offsets |= reflect.ValueOf(b).Pointer() % 64
		}
		confirm(t, offsets != 0, true)
		return
	}
	props.Check(t, target, seeded...)
}
