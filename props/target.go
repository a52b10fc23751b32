package props

import (
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/blocks"
)

// A Target is an opaque description of something to check. It may be used by many tests at once.
type Target handle.Target

// A Heap is one instance of an allocator that hands out memory. A nil field is an operation that
// it lacks.
//
// Alloc is required. AllocAligned, Realloc, ReallocAligned, Free, Reset, Validate, Close and Extra are
// the other operations. Memory is the region that it carves up, if known, and Footprint turns on the
// rule "leak". [blocks.Heap] describes each field.
type Heap = blocks.Heap

// Ranges is one instance of an allocator that hands out offsets. H is whatever it needs to free
// one. A nil field is an operation that it lacks.
//
// Alloc and Offset are required. AllocAligned, AllocAt, Realloc, Free, Reset, Validate, Close and Extra
// are the other operations. Bytes gives a block's memory, Base and Size are the region that it carves up,
// and Footprint turns on the rule "leak". [blocks.Ranges] describes each field.
type Ranges[H any] = blocks.Ranges[H]

// An Action is one more operation: trim, compact, flush a cache. It moves no block of a Heap, but
// the offsets of Ranges are read again after it.
//
// Name labels it in scripts. Run gets an argument that is drawn like a size, or from 0 to Max if that
// is set, and its error is a failure. Resets says that every block or item is gone afterwards. See [action.Action].
type Action = action.Action

// ForHeap describes an allocator that hands out memory. open makes a fresh instance for each run.
// A description that makes no sense is reported when the target is first checked.
func ForHeap(p Promises, open func(capacity int) (Heap, error)) Target {
	return Target(handle.Wrap(blocks.ForHeap(p, open)))
}

// ForRanges is ForHeap for an allocator that hands out offsets.
func ForRanges[H any](p Promises, open func(capacity uint64) (Ranges[H], error)) Target {
	return Target(handle.Wrap(blocks.ForRanges(p, open)))
}
