package defect

import (
	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

// A blockRing is a ring allocator: blocks are freed in the order in which they were given. A handle is
// a block's end in its top half and its offset below.
type blockRing struct {
	self       blockRingMethods
	capacity   uint64
	head, tail uint64 // where the next block goes, and where the last one freed ended
	live       int
}

type blockRingMethods interface {
	wrapped() bool
	place(size uint64) (uint64, bool)
	free(handle uint64) error
}

func blockRingAllocator(replace func(*blockRing) blockRingMethods) Allocator {
	return Allocator{
		Promises: props.Promises{NoZeroSize: true, Bounded: true, Recovers: true, FreeOrder: props.OldestFirst},
		Ranges: func(capacity uint64) (props.Ranges[uint64], error) {
			c := &blockRing{capacity: capacity}
			c.self = replace(c)
			return props.Ranges[uint64]{Alloc: c.alloc, Free: c.self.free, Offset: func(h uint64) uint64 { return h << 32 >> 32 }}, nil
		},
	}
}

func (c *blockRing) alloc(size uint64) (uint64, error) {
	start, ok := c.self.place(size)
	if !ok {
		return 0, allocators.ErrNoSpace
	}
	c.head = start + size
	c.live++
	return c.head<<32 | start, nil
}

// wrapped reports whether the newest blocks lie below the oldest.
func (c *blockRing) wrapped() bool { return c.live > 0 && c.head <= c.tail }

func (c *blockRing) place(size uint64) (uint64, bool) {
	switch {
	case c.self.wrapped():
		return c.head, size <= c.tail-c.head
	case size <= c.capacity-c.head:
		return c.head, true
	}
	return 0, size <= c.tail
}

func (c *blockRing) free(handle uint64) error {
	c.tail = handle >> 32
	if c.live--; c.live == 0 {
		c.head, c.tail = 0, 0
	}
	return nil
}
