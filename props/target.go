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
type Heap struct {
	Alloc        func(size int) ([]byte, error) // required
	AllocAligned func(size, align int) ([]byte, error)
	Realloc      func(b []byte, size int) ([]byte, error)
	Free         func(b []byte) error // gets the slice exactly as it was returned
	Reset        func()               // frees every block
	Validate     func() error         // the target's own consistency check
	Close        func() error
	Extra        []Action
	Memory       []byte // the region that it carves up, if known: turns on bounds, and Fit needs it
}

// Ranges is one instance of an allocator that hands out offsets. H is whatever it needs to free
// one. A nil field is an operation that it lacks.
type Ranges[H any] struct {
	Alloc        func(size uint64) (H, error) // required
	Offset       func(h H) uint64             // required; it includes Base
	AllocAligned func(size, align uint64) (H, error)
	Realloc      func(h H, size uint64) (H, error)
	Free         func(h H) error
	Reset        func()       // frees every block
	Validate     func() error // the target's own consistency check
	Close        func() error
	Extra        []Action
	Bytes        func(h H) []byte // the block's memory, if the host can reach it: turns on contents
	Base, Size   uint64           // the region that it carves up; by default 0 and the capacity
}

// An Action is one more operation: trim, compact, flush a cache. It moves no block of a Heap, but
// the offsets of Ranges are read again after it.
type Action = action.Action

// ForHeap describes an allocator that hands out memory. open makes a fresh instance for each run.
// A description that makes no sense is reported when the target is first checked.
func ForHeap(p Promises, open func(capacity int) (Heap, error)) Target {
	if open == nil {
		return Target(handle.Wrap(blocks.ForHeap(p.internal(), nil)))
	}
	return Target(handle.Wrap(blocks.ForHeap(p.internal(), func(capacity int) (blocks.Heap, error) {
		h, err := open(capacity)
		return blocks.Heap{
			Alloc: h.Alloc, AllocAligned: h.AllocAligned, Realloc: h.Realloc, Free: h.Free, Reset: h.Reset,
			Validate: h.Validate, Close: h.Close, Extra: h.Extra, Memory: h.Memory,
		}, err
	})))
}

// ForRanges is ForHeap for an allocator that hands out offsets.
func ForRanges[H any](p Promises, open func(capacity uint64) (Ranges[H], error)) Target {
	if open == nil {
		return Target(handle.Wrap(blocks.ForRanges[H](p.internal(), nil)))
	}
	return Target(handle.Wrap(blocks.ForRanges(p.internal(), func(capacity uint64) (blocks.Ranges[H], error) {
		r, err := open(capacity)
		return blocks.Ranges[H]{
			Alloc: r.Alloc, Offset: r.Offset, AllocAligned: r.AllocAligned, Realloc: r.Realloc, Free: r.Free, Reset: r.Reset,
			Validate: r.Validate, Close: r.Close, Extra: r.Extra, Bytes: r.Bytes, Base: r.Base, Size: r.Size,
		}, err
	})))
}
