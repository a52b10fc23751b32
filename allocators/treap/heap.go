package treap

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/allocheck/allocheck/allocators"
)

// A Heap hands out the blocks of one region. Make one with [New] or [Map]: the zero Heap is
// closed. Without [Locked], one goroutine may call it at a time.
type Heap struct {
	locked *lockedHeap // if not nil, every call goes there, and the other fields are unused

	mask     int // the granule less one, so that in the zero Heap a block still needs room
	worstFit bool
	memory   []byte // the region; nil once closed
	mapping  []byte // what Close unmaps, if anything
	key      uint64 // of the signatures
	holes    tree

	used, peak                        int
	allocs, frees, reallocs, refusals uint64
	dropped                           uint64 // blocks that Reset or Close has freed
}

// New returns a heap over memory, which the caller must then touch only through blocks. Less than a
// granule at each end goes unused, where that is needed to align the blocks.
func New(memory []byte, opts ...Option) (*Heap, error) {
	c, err := configure(opts)
	if err != nil {
		return nil, err
	}
	h := &Heap{mask: c.granule - 1, worstFit: c.worstFit, memory: memory}
	skip := h.padding(0, c.granule)
	size := (len(memory) - skip) & -c.granule
	if size <= Overhead {
		return nil, fmt.Errorf("treap: %w: %d bytes hold no block with a header of %d and a granule of %d",
			allocators.ErrOption, len(memory), Overhead, c.granule)
	}
	h.memory = memory[skip:][:size:size]
	h.reset()
	if c.locked {
		return &Heap{locked: &lockedHeap{inner: h}}, nil
	}
	return h, nil
}

// Map returns a heap over size bytes that it maps outside the Go heap. It works on Unix and
// Windows. A page takes real memory only once it has been touched, and on Linux size may exceed the
// machine's memory. If the system refuses, the error wraps [allocators.ErrNoSpace]. The caller must
// Close the heap to give the pages back.
func Map(size int, opts ...Option) (*Heap, error) {
	if size <= 0 {
		return nil, fmt.Errorf("treap: %w: %d bytes hold no block", allocators.ErrOption, size)
	}
	mapping, err := mapPages(size)
	if err != nil {
		return nil, fmt.Errorf("treap: %w: mapping %d bytes: %w", allocators.ErrNoSpace, size, err)
	}
	h, err := New(mapping, opts...)
	if err != nil {
		return nil, errors.Join(err, unmapPages(mapping))
	}
	h.exclusively(func(h *Heap) { h.mapping = mapping })
	return h, nil
}

// Reset frees every block, in constant time and without touching the region.
func (h *Heap) Reset() { h.exclusively((*Heap).reset) }

func (h *Heap) reset() {
	h.key = rand.Uint64()
	h.used, h.dropped = 0, h.allocs-h.frees
	h.holes.reset(len(h.memory))
}

// Close frees every block and lets go of the region. If Map made it, it is unmapped, and to touch
// a block after that is a fault. Requests and Free then give [allocators.ErrClosed], and another
// Close does nothing.
func (h *Heap) Close() error {
	var mapping []byte
	h.exclusively(func(h *Heap) {
		mapping = h.mapping
		h.memory, h.mapping, h.holes = nil, nil, tree{}
		h.reset()
	})
	if mapping == nil {
		return nil
	}
	return unmapPages(mapping)
}
