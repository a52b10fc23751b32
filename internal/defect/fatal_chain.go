package defect

import (
	"fmt"
	"sync"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

// A chain is a first-fit allocator of offsets, with its holes in a linked list behind a lock. Mistakes
// in lists and locks tend to hang or crash, where others give a wrong answer.
type chain struct {
	self     chainMethods
	mu       sync.Mutex
	head     chainHole // a sentinel before the lowest hole
	sizes    map[uint64]uint64
	capacity uint64
}

type chainHole struct {
	start, size uint64
	next        *chainHole
}

type chainMethods interface {
	alloc(size uint64) (uint64, error)
	realloc(start, size uint64) (uint64, error)
	before(start uint64) *chainHole
	mergeFollowing(h *chainHole)
	holes() []chainHole
}

func chainAllocator(replace func(*chain) chainMethods) Allocator {
	return Allocator{
		Promises: props.Promises{NoZeroSize: true, Bounded: true, Recovers: true, Fit: props.FirstFit},
		Ranges: func(capacity uint64) (props.Ranges[uint64], error) {
			c := &chain{head: chainHole{next: &chainHole{size: capacity}}, sizes: map[uint64]uint64{}, capacity: capacity}
			c.self = replace(c)
			return props.Ranges[uint64]{
				Alloc: c.self.alloc, Realloc: c.self.realloc, Free: c.free, Validate: c.validate,
				Offset: func(start uint64) uint64 { return start },
			}, nil
		},
	}
}

func (c *chain) alloc(size uint64) (uint64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.take(size)
}

func (c *chain) realloc(start, size uint64) (uint64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	moved, err := c.take(size)
	if err == nil {
		c.release(start)
	}
	return moved, err
}

func (c *chain) free(start uint64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.release(start)
	return nil
}

func (c *chain) take(size uint64) (uint64, error) {
	for prev := &c.head; prev.next != nil; prev = prev.next {
		if h := prev.next; h.size >= size {
			start := h.start
			if h.start, h.size = h.start+size, h.size-size; h.size == 0 {
				prev.next = h.next
			}
			c.sizes[start] = size
			return start, nil
		}
	}
	return 0, allocators.ErrNoSpace
}

func (c *chain) release(start uint64) {
	prev := c.self.before(start)
	prev.next = &chainHole{start, c.sizes[start], prev.next}
	delete(c.sizes, start)
	if c.self.mergeFollowing(prev.next); prev != &c.head {
		c.self.mergeFollowing(prev)
	}
}

// before returns the last hole below start, or the sentinel.
func (c *chain) before(start uint64) *chainHole {
	prev := &c.head
	for prev.next != nil && prev.next.start < start {
		prev = prev.next
	}
	return prev
}

// mergeFollowing merges a hole with those that follow it without a gap.
func (c *chain) mergeFollowing(h *chainHole) {
	if next := h.next; next != nil && h.start+h.size == next.start {
		h.size, h.next = h.size+next.size, next.next
		c.self.mergeFollowing(h)
	}
}

func (c *chain) holes() []chainHole {
	var all []chainHole
	for h := c.head.next; h != nil; h = h.next {
		all = append(all, *h)
	}
	return all
}

func (c *chain) validate() error {
	var sum uint64
	for _, h := range c.self.holes() {
		sum += h.size
	}
	for _, size := range c.sizes {
		sum += size
	}
	if sum != c.capacity {
		return fmt.Errorf("blocks and holes come to %d bytes of %d", sum, c.capacity)
	}
	return nil
}
