package defect

import (
	"unsafe"

	"github.com/allocheck/allocheck/props"
)

// The bases of allocators call their own methods through a field called self, so that a type that
// embeds one and replaces a method changes it everywhere.

// An Allocator is the description behind a defect's Target, for tests that do without the harness.
// One of Heap and Ranges is set.
type Allocator struct {
	Promises props.Promises
	Heap     func(capacity int) (props.Heap, error)
	Ranges   func(capacity uint64) (props.Ranges[uint64], error)
}

func (a Allocator) target() props.Target {
	if a.Heap != nil {
		return props.ForHeap(a.Promises, a.Heap)
	}
	return props.ForRanges(a.Promises, a.Ranges)
}

func (a Allocator) base(name string) Base { return Base{Name: name, Target: a.target(), Allocator: &a} }

func (a Allocator) defect(name string, shortest int, about string, rules ...props.Rule) Defect {
	return Defect{Name: name, About: about, Target: a.target(), Allocator: &a, Rules: rules, Shortest: shortest}
}

// longer notes that it takes more steps to break one of a defect's rules.
func (d Defect) longer(rule props.Rule, steps int) Defect {
	d.Longer = map[props.Rule]int{rule: steps}
	return d
}

// A span is a hole, or the room of a block.
type span struct{ start, size int }

func (s span) end() int { return s.start + s.size }

func roundUp[N int | uint64](n, power N) N { return (n + power - 1) &^ (power - 1) }

// addressOf is sound because the number is only measured, and never made a pointer again.
func addressOf(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// alignedBytes returns memory on which offsets and addresses align alike, so that runs repeat.
func alignedBytes(size, align int) []byte {
	b := make([]byte, size+align)
	start := int(-addressOf(b) % uintptr(align))
	return b[start : start+size : start+size]
}
