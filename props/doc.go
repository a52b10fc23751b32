// Package props checks that an allocator or a queue keeps its promises.
//
// Describe the target with [ForHeap], [ForRanges] or [ForQueue], and hand it to [Check]:
//
//	var target = props.ForHeap(props.Promises{Align: 16}, func(int) (props.Heap, error) {
//		a := new(memory.Allocator)
//		return props.Heap{Alloc: a.Malloc, Realloc: a.Realloc, Free: a.Free, Close: a.Close}, nil
//	})
//
//	func TestHeap(t *testing.T) { props.Check(t, target) }
//
// Check generates scripts of calls, judges every answer by the rules that the promises turn on, and
// shrinks a failure to a few steps. The same Target serves rapid, gopter and the fuzzers, through
// packages rapidprop, gopterprop and fuzz.
//
// The rules of an allocator work on an index of its live blocks and holes, which is itself tested
// against package model. A queue is compared with its model directly.
//
// The structs of a description are aliases. The manual's docs/checking.md and docs/checking-queues.md
// give each field's type and meaning, and so do the definitions:
//
//	go doc blocks.Heap    # or blocks.Ranges, blocks.Promises, queues.Queue, queues.Promises
package props
