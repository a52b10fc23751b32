package defect

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

const (
	binsBase    = 0x10040
	binsMinHole = 8
)

// bins is a best-fit allocator of offsets, with its holes in bins by size. A handle is the index of
// a slot and the slot's generation. It can compact itself.
type bins struct {
	self     binsMethods
	capacity uint64
	bins     [128][]extent
	sizeAt   map[uint64]uint64 // of each hole, by its start
	startFor map[uint64]uint64 // of each hole, by its end
	slots    []binsSlot
	spare    []int // the slots not in use
}

type extent struct{ start, size uint64 }

type binsSlot struct {
	extent
	generation uint32
	live       bool
}

type binsMethods interface {
	firstBin(size uint64) int
	choose(bin []extent, size uint64) (extent, bool)
	split(hole extent, size uint64) uint64
	align(start, align uint64) uint64
	takeSlot() int
	handle(slot int) uint64
	offset(handle uint64) uint64
	exhausted(size uint64) (extent, bool)
	compact() error
	close() error
}

func binsAllocator(replace func(*bins) binsMethods) Allocator {
	return Allocator{
		Promises: props.Promises{
			MaxCapacity: 1 << 36, NoZeroSize: true, Bounded: true, Recovers: true, RejectsBadFree: true,
			Fit: props.BestFit, MinHole: binsMinHole,
		},
		Ranges: func(capacity uint64) (props.Ranges[uint64], error) {
			b := &bins{capacity: capacity, sizeAt: map[uint64]uint64{}, startFor: map[uint64]uint64{}}
			b.self = replace(b)
			b.addHole(extent{0, capacity})
			return props.Ranges[uint64]{
				Alloc: func(size uint64) (uint64, error) { return b.alloc(size, 1) }, AllocAligned: b.alloc,
				Offset: b.self.offset, Free: b.free, Close: b.self.close, Base: binsBase,
				Extra: []props.Action{{Name: "compact", Run: func(uint64) error { return b.self.compact() }}},
			}, nil
		},
	}
}

// binOf gives each power of two a pair of bins.
func binOf(size uint64) int {
	top := bits.Len64(size) - 1
	return 2*top + int(size>>max(top-1, 0)&1)
}

func (b *bins) alloc(size, align uint64) (uint64, error) {
	if size > b.capacity {
		return 0, allocators.ErrNoSpace
	}
	hole, ok := b.find(size + align - 1)
	if !ok {
		if hole, ok = b.self.exhausted(size + align - 1); !ok {
			return 0, allocators.ErrNoSpace
		}
	}
	b.removeHole(hole)
	start := b.self.align(hole.start, align)
	b.addHole(extent{hole.start, start - hole.start})
	taken := b.self.split(extent{start, hole.start + hole.size - start}, size)
	slot := b.self.takeSlot()
	b.slots[slot].extent, b.slots[slot].live = extent{start, taken}, true
	return b.self.handle(slot), nil
}

func (b *bins) free(handle uint64) error {
	slot := int(uint32(handle))
	if slot >= len(b.slots) || !b.slots[slot].live || b.slots[slot].generation != uint32(handle>>32) {
		return allocators.ErrBadBlock
	}
	hole := b.slots[slot].extent
	b.slots[slot] = binsSlot{generation: b.slots[slot].generation + 1}
	b.spare = append(b.spare, slot)
	if size, ok := b.sizeAt[hole.start+hole.size]; ok {
		b.removeHole(extent{hole.start + hole.size, size})
		hole.size += size
	}
	if start, ok := b.startFor[hole.start]; ok {
		b.removeHole(extent{start, hole.start - start})
		hole = extent{start, hole.start - start + hole.size}
	}
	b.addHole(hole)
	return nil
}

func (b *bins) find(size uint64) (extent, bool) {
	for _, bin := range b.bins[b.self.firstBin(size):] {
		if len(bin) == 0 {
			continue
		}
		if hole, ok := b.self.choose(bin, size); ok {
			return hole, true
		}
	}
	return extent{}, false
}

func (*bins) firstBin(size uint64) int { return binOf(size) }

func (*bins) choose(bin []extent, size uint64) (best extent, ok bool) {
	for _, hole := range bin {
		if hole.size >= size && (!ok || hole.size < best.size) {
			best, ok = hole, true
		}
	}
	return best, ok
}

// exhausted is called when no hole fits. It may make one, though the base does not.
func (*bins) exhausted(uint64) (extent, bool) { return extent{}, false }

func (*bins) align(start, align uint64) uint64 { return roundUp(binsBase+start, align) - binsBase }

// split gives back what a block of size leaves of a hole, and returns what the block takes.
func (b *bins) split(hole extent, size uint64) uint64 {
	if hole.size-size < binsMinHole {
		return hole.size
	}
	b.addHole(extent{hole.start + size, hole.size - size})
	return size
}

func (b *bins) addHole(hole extent) {
	if hole.size > 0 {
		b.bins[binOf(hole.size)] = append(b.bins[binOf(hole.size)], hole)
		b.sizeAt[hole.start], b.startFor[hole.start+hole.size] = hole.size, hole.start
	}
}

func (b *bins) removeHole(hole extent) {
	bin := &b.bins[binOf(hole.size)]
	i := slices.Index(*bin, hole)
	*bin = slices.Delete(*bin, i, i+1)
	delete(b.sizeAt, hole.start)
	delete(b.startFor, hole.start+hole.size)
}

func (b *bins) takeSlot() int {
	if last := len(b.spare) - 1; last >= 0 {
		slot := b.spare[last]
		b.spare = b.spare[:last]
		return slot
	}
	b.slots = append(b.slots, binsSlot{})
	return len(b.slots) - 1
}

func (b *bins) handle(slot int) uint64 { return uint64(b.slots[slot].generation)<<32 | uint64(slot) }

func (b *bins) offset(handle uint64) uint64 { return binsBase + b.slots[uint32(handle)].start }

// pack moves the blocks to the bottom, drops every hole, and returns the end of the last block.
func (b *bins) pack() uint64 {
	b.bins = [128][]extent{}
	clear(b.sizeAt)
	clear(b.startFor)
	end := uint64(0)
	for i := range b.slots {
		b.slots[i].start = end
		end += b.slots[i].size
	}
	return end
}

func (b *bins) compact() error {
	end := b.pack()
	if end > b.capacity {
		return fmt.Errorf("the blocks take %d of %d bytes", end, b.capacity)
	}
	b.addHole(extent{end, b.capacity - end})
	return nil
}

func (b *bins) close() error {
	if live := len(b.slots) - len(b.spare); live != 0 {
		return fmt.Errorf("%d blocks are still live", live)
	}
	return nil
}
