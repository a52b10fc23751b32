// Package props checks that an allocator, a queue or a buffer keeps its promises.
//
// Describe the target with [ForHeap], [ForRanges], [ForQueue], [ForBuffer], [ForSemaphore] or
// [ForMachine], or a GPU pool with package gpuprop, and hand it to [Check]:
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
// packages rapidprop, gopterprop and fuzz. With [Interleave], a controlled scheduler looks for races.
//
// The rules of an allocator work on an index of its live blocks and holes, which is itself tested
// against package model. A queue, a buffer or a semaphore is compared with its model directly.
//
// The structs of a description are aliases. The manual's docs/checking*.md give each field's type and
// meaning, and so do the definitions:
//
//	go doc blocks.Heap    # or blocks.Promises, queues.Queue, buffers.Buffer, semaphores.Promises and so on
package props
