package defect

import (
	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

const (
	chunkAlign    = 8
	chunkMaxAlign = 64
)

// chunks is an arena that grows by chunks, hands out zeroed memory, and frees only all at once.
type chunks struct {
	self    chunksMethods
	size    int // of an ordinary chunk
	limit   int // of all chunks together; 0 for none
	list    [][]byte
	current int // index in list
	used    int // of the current chunk
	total   int // the bytes in all chunks
}

type chunksMethods interface {
	place(size, align int) (start int, ok bool)
	advance(size int) bool
	chunkFor(size int) int
	take(start, size int) []byte
	reset()
}

// chunksAllocator returns an arena whose capacity is its limit if it is bounded, and otherwise the
// size of its chunks.
func chunksAllocator(bounded bool, replace func(*chunks) chunksMethods) Allocator {
	p := props.Promises{
		MaxCapacity: 16 << 10, MaxSize: 128 << 10, MaxAlign: chunkMaxAlign, Align: chunkAlign, Zeroed: true,
		Bounded: bounded, Recovers: bounded,
	}
	return Allocator{Promises: p, Heap: func(capacity int) (props.Heap, error) {
		c := &chunks{size: capacity}
		if bounded {
			c.size, c.limit = capacity/4, capacity
		}
		c.self, c.list, c.total = replace(c), [][]byte{alignedBytes(c.size, chunkMaxAlign)}, c.size
		return props.Heap{
			Alloc: func(size int) ([]byte, error) { return c.alloc(size, chunkAlign) }, AllocAligned: c.alloc, Reset: c.self.reset,
		}, nil
	}}
}

func (c *chunks) alloc(size, align int) ([]byte, error) {
	start, ok := c.self.place(size, max(align, chunkAlign))
	if !ok {
		if start = 0; !c.self.advance(size) {
			return nil, allocators.ErrNoSpace
		}
	}
	c.used = start + size
	return c.self.take(start, size), nil
}

func (c *chunks) place(size, align int) (int, bool) {
	start := roundUp(c.used, align)
	return start, start+size <= len(c.list[c.current])
}

// advance makes current a later chunk that holds size: one kept from before a reset, or a new one.
func (c *chunks) advance(size int) bool {
	for i := c.current + 1; i < len(c.list); i++ {
		if size <= len(c.list[i]) {
			c.current = i
			return true
		}
	}
	return c.grow(size)
}

func (c *chunks) grow(size int) bool {
	length := c.self.chunkFor(size)
	if length < size || c.limit > 0 && c.total+length > c.limit {
		return false
	}
	c.list = append(c.list, alignedBytes(length, chunkMaxAlign))
	c.current, c.total = len(c.list)-1, c.total+length
	return true
}

func (c *chunks) chunkFor(size int) int { return max(c.size, size) }

func (c *chunks) take(start, size int) []byte {
	return c.list[c.current][start : start+size : start+size]
}

func (c *chunks) reset() {
	for _, chunk := range c.list[:c.current+1] {
		clear(chunk)
	}
	c.current, c.used = 0, 0
}
