package defect

import (
	"fmt"
	"sync"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/base/addr"
	"github.com/allocheck/allocheck/props"
)

const (
	smallCell = 8
	largeCell = 16
)

// A classHeap is a concurrent heap of two size classes. Each has half of the memory and a lock of its
// own, and is cut into cells when it is first used.
//
// The lock order is the small class, the large class, usedMu.
type classHeap struct {
	self         classHeapMethods
	memory       []byte
	small, large sizeClass

	usedMu sync.Mutex // guards used
	used   int        // bytes in the cells of live blocks
}

type sizeClass struct {
	cellSize int
	region   span
	once     sync.Once

	mu   sync.Mutex // guards free, once it is made
	free []int      // offsets; it has room for just all of the cells
}

// classHeapMethods are those that a defect can replace.
type classHeapMethods interface {
	prepare(c *sizeClass)
	lockBoth(from, to *sizeClass)
	addUsed(n int)
}

func classHeapAllocator(replace func(*classHeap) classHeapMethods) Allocator {
	return Allocator{
		Promises: props.Promises{
			MinCapacity: 4 * largeCell, MaxCapacity: 128 * largeCell, Granule: 2 * largeCell, MaxSize: largeCell,
			NoZeroSize: true, Bounded: true, Align: smallCell, OwnsCap: true, Concurrent: true,
		},
		Heap: func(capacity int) (props.Heap, error) {
			half := capacity / 2
			h := &classHeap{
				memory: alignedBytes(capacity, smallCell),
				small:  sizeClass{cellSize: smallCell, region: span{0, half}},
				large:  sizeClass{cellSize: largeCell, region: span{half, half}},
			}
			h.self = replace(h)
			return props.Heap{Alloc: h.alloc, Realloc: h.realloc, Free: h.free, Validate: h.validate, Memory: h.memory}, nil
		},
	}
}

func (h *classHeap) class(size int) *sizeClass {
	if size <= smallCell {
		return &h.small
	}
	return &h.large
}

func (h *classHeap) alloc(size int) ([]byte, error) {
	c := h.class(size)
	h.self.prepare(c)
	c.mu.Lock()
	defer c.mu.Unlock()
	return h.take(c, size)
}

func (h *classHeap) free(b []byte) error {
	c := h.class(cap(b))
	c.mu.Lock()
	defer c.mu.Unlock()
	h.give(c, b)
	return nil
}

func (h *classHeap) realloc(b []byte, size int) ([]byte, error) {
	from, to := h.class(cap(b)), h.class(size)
	if from == to {
		return b[:size], nil
	}
	h.self.prepare(to)
	h.self.lockBoth(from, to)
	defer from.mu.Unlock()
	defer to.mu.Unlock()
	moved, err := h.take(to, size)
	if err == nil {
		copy(moved, b)
		h.give(from, b)
	}
	return moved, err
}

func (h *classHeap) lockBoth(_, _ *sizeClass) {
	h.small.mu.Lock()
	h.large.mu.Lock()
}

func (*classHeap) prepare(c *sizeClass) { c.once.Do(c.cut) }

func (c *sizeClass) cut() {
	cells := make([]int, c.region.size/c.cellSize)
	for i := range cells {
		cells[i] = c.region.start + i*c.cellSize
	}
	c.free = cells
}

// take and give need the caller to hold the lock of the class.
func (h *classHeap) take(c *sizeClass, size int) ([]byte, error) {
	last := len(c.free) - 1
	if last < 0 {
		return nil, allocators.ErrNoSpace
	}
	cell := c.free[last]
	c.free = c.free[:last]
	h.self.addUsed(c.cellSize)
	return h.memory[cell : cell+size : cell+c.cellSize], nil
}

func (h *classHeap) give(c *sizeClass, b []byte) {
	c.free = append(c.free, int(addr.Of(b)-addr.Of(h.memory)))
	h.self.addUsed(-c.cellSize)
}

func (h *classHeap) addUsed(n int) {
	h.usedMu.Lock()
	defer h.usedMu.Unlock()
	h.used += n
}

func (c *sizeClass) liveBytes() int { return (cap(c.free) - len(c.free)) * c.cellSize }

func (h *classHeap) validate() error {
	if live := h.small.liveBytes() + h.large.liveBytes(); live != h.used {
		return fmt.Errorf("%d bytes are counted as used, and the classes have given out %d", h.used, live)
	}
	return nil
}
