//go:build (linux || darwin) && (amd64 || arm64)

package defect

import (
	"syscall"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/defect/deep"
	"github.com/allocheck/allocheck/props"
)

const (
	reservedSize    = 1<<32 + 1<<27
	reservedGranule = 16 << (deep.Seed % 4)
	// It refuses the sizes between these, which allocheck would fill, at the price of a page fault for each page.
	reservedSmall, reservedLarge = 16 << 10, 64<<20 + 1
)

// reserved is a stack of blocks in one mapping of over 4 GiB, of which only the pages in use take memory.
type reserved struct {
	self   reservedMethods
	memory []byte
	starts []int // of the live blocks
	top    int
}

type reservedMethods interface {
	room(size int) int
	length(size int) int
}

func reservedAllocator(replace func(*reserved) reservedMethods) Allocator {
	p := props.Promises{
		MinCapacity: reservedSize, MaxCapacity: reservedSize, MaxBlocks: 8, NoZeroSize: true, FreeOrder: props.NewestFirst, Bounded: true,
	}
	return Allocator{Promises: p, Heap: func(capacity int) (props.Heap, error) {
		memory, err := syscall.Mmap(-1, 0, capacity, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_NORESERVE)
		r := &reserved{memory: memory}
		r.self = replace(r)
		return props.Heap{Alloc: r.alloc, Free: r.free, Memory: memory, Close: func() error { return syscall.Munmap(memory) }}, err
	}}
}

func (r *reserved) alloc(size int) ([]byte, error) {
	start := r.top
	if size > len(r.memory)-start || size > reservedSmall && size < reservedLarge {
		return nil, allocators.ErrNoSpace
	}
	r.starts, r.top = append(r.starts, start), start+r.self.room(size)
	return r.memory[start:][:r.self.length(size)], nil
}

func (*reserved) room(size int) int { return roundUp(size, reservedGranule) }

func (*reserved) length(size int) int { return size }

func (r *reserved) free([]byte) error {
	last := len(r.starts) - 1
	r.top, r.starts = r.starts[last], r.starts[:last]
	return nil
}
