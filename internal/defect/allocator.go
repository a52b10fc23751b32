package defect

import (
	"github.com/allocheck/allocheck/props"
)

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

// open returns whichever function is set, as Defect.Open takes it.
func (a Allocator) open() any {
	if a.Heap != nil {
		return a.Heap
	}
	return a.Ranges
}

func (a Allocator) base(name string) Base {
	return Base{Name: name, Target: a.target(), Allocator: &a, Open: a.open()}
}

func (a Allocator) defect(name string, shortest int, about string, rules ...props.Rule) Defect {
	return Defect{Name: name, About: about, Target: a.target(), Allocator: &a, Open: a.open(), Rules: rules, Shortest: shortest}
}
