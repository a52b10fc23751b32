package defect

import (
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/base/addr"
	"github.com/allocheck/allocheck/props"
)

const (
	listGranule  = 16
	listMaxAlign = 256
)

// A freeList is a first-fit heap with its holes in a sorted slice.
type freeList struct {
	self   listMethods
	memory []byte
	holes  []span
	blocks map[int]listBlock // by start
	used   int
}

type listBlock struct{ size, align int }

type listMethods interface {
	room(size int) (int, bool)
	fits(hole span, start, room int) bool
	carve(i int, taken span)
	slice(start, size int) []byte
	lookup(b []byte) (span, bool)
	insert(hole span) int
	mergeAfter(i int)
	mergeBefore(i int)
	shrink(block span, room int)
	grow(block span, room int) bool
	move(b []byte, block span, size int) ([]byte, error)
	reset()
}

func listAllocator(replace func(*freeList) listMethods) Allocator {
	return Allocator{
		Promises: props.Promises{
			MaxCapacity: 64 << 10, MaxAlign: listMaxAlign, Granule: listGranule, Align: listGranule,
			Bounded: true, Recovers: true, Fit: props.FirstFit, ReallocKeepsAlign: true, OwnsCap: true, RejectsBadFree: true,
		},
		Heap: func(capacity int) (props.Heap, error) {
			l := &freeList{memory: alignedBytes(capacity, listMaxAlign), holes: []span{{0, capacity}}, blocks: map[int]listBlock{}}
			l.self = replace(l)
			return props.Heap{
				Alloc: func(size int) ([]byte, error) { return l.alloc(size, listGranule) }, AllocAligned: l.alloc,
				Realloc: l.realloc, Free: l.free, Reset: l.self.reset, Validate: l.validate, Memory: l.memory,
			}, nil
		},
	}
}

func (l *freeList) alloc(size, align int) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	room, ok := l.self.room(size)
	for i := 0; ok && i < len(l.holes); i++ {
		if start := roundUp(l.holes[i].start, align); l.self.fits(l.holes[i], start, room) {
			l.self.carve(i, span{start, room})
			l.blocks[start] = listBlock{room, align}
			l.used += room
			return l.self.slice(start, size), nil
		}
	}
	return nil, allocators.ErrNoSpace
}

func (l *freeList) free(b []byte) error {
	if len(b) == 0 {
		return nil
	}
	block, ok := l.self.lookup(b)
	if !ok {
		return allocators.ErrBadBlock
	}
	delete(l.blocks, block.start)
	l.release(block)
	return nil
}

func (l *freeList) realloc(b []byte, size int) ([]byte, error) {
	switch {
	case len(b) == 0:
		return l.alloc(size, listGranule)
	case size == 0:
		return nil, l.free(b)
	}
	block, ok := l.self.lookup(b)
	if !ok {
		return nil, allocators.ErrBadBlock
	}
	switch room, ok := l.self.room(size); {
	case !ok:
		return nil, allocators.ErrNoSpace
	case room < block.size:
		l.self.shrink(block, room)
	case room > block.size && !l.self.grow(block, room):
		return l.self.move(b, block, size)
	}
	return l.self.slice(block.start, size), nil
}

func (l *freeList) room(size int) (int, bool) {
	return roundUp(size, listGranule), size <= len(l.memory)
}

func (*freeList) fits(hole span, start, room int) bool { return room <= hole.end()-start }

// carve takes a span out of hole i, and leaves what is on either side.
func (l *freeList) carve(i int, taken span) {
	hole := l.holes[i]
	l.holes = slices.Delete(l.holes, i, i+1)
	if taken.end() < hole.end() {
		l.holes = slices.Insert(l.holes, i, span{taken.end(), hole.end() - taken.end()})
	}
	if taken.start > hole.start {
		l.holes = slices.Insert(l.holes, i, span{hole.start, taken.start - hole.start})
	}
}

func (l *freeList) slice(start, size int) []byte {
	return l.memory[start : start+size : start+roundUp(size, listGranule)]
}

func (l *freeList) startOf(b []byte) int { return int(addr.Of(b) - addr.Of(l.memory)) }

func (l *freeList) lookup(b []byte) (span, bool) {
	block, ok := l.blocks[l.startOf(b)]
	return span{l.startOf(b), block.size}, ok
}

func (l *freeList) release(hole span) {
	l.used -= hole.size
	i := l.self.insert(hole)
	l.self.mergeAfter(i)
	l.self.mergeBefore(i)
}

// search returns the index of the first hole at or after start, and whether it is at start.
func (l *freeList) search(start int) (int, bool) {
	return slices.BinarySearchFunc(l.holes, start, func(h span, at int) int { return h.start - at })
}

func (l *freeList) insert(hole span) int {
	i, _ := l.search(hole.start)
	l.holes = slices.Insert(l.holes, i, hole)
	return i
}

func (l *freeList) mergeAfter(i int) {
	if i+1 < len(l.holes) && l.holes[i].end() == l.holes[i+1].start {
		l.holes[i].size += l.holes[i+1].size
		l.holes = slices.Delete(l.holes, i+1, i+2)
	}
}

func (l *freeList) mergeBefore(i int) {
	if i > 0 {
		l.mergeAfter(i - 1)
	}
}

func (l *freeList) resize(block span, room int) {
	l.blocks[block.start] = listBlock{room, l.blocks[block.start].align}
}

func (l *freeList) shrink(block span, room int) {
	l.resize(block, room)
	l.release(span{block.start + room, block.size - room})
}

func (l *freeList) grow(block span, room int) bool {
	i, follows := l.search(block.end())
	if !follows || l.holes[i].size < room-block.size {
		return false
	}
	l.extend(block, i, room)
	return true
}

// extend grows a block into hole i.
func (l *freeList) extend(block span, i, room int) {
	l.carve(i, span{block.end(), room - block.size})
	l.resize(block, room)
	l.used += room - block.size
}

func (l *freeList) move(b []byte, block span, size int) ([]byte, error) {
	moved, err := l.alloc(size, l.blocks[block.start].align)
	if err != nil {
		return nil, err
	}
	copy(moved, b)
	return moved, l.free(b)
}

func (l *freeList) reset() {
	l.holes, l.used = append(l.holes[:0], span{0, len(l.memory)}), 0
	clear(l.blocks)
}

// validate checks only the count of used bytes, as many allocators' own checks do.
func (l *freeList) validate() error {
	sum := 0
	for _, block := range l.blocks {
		sum += block.size
	}
	if sum != l.used {
		return fmt.Errorf("the blocks take %d bytes, and the counter says %d", sum, l.used)
	}
	return nil
}
