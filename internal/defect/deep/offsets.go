package deep

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

type span struct{ start, size uint64 }

func (s span) end() uint64 { return s.start + s.size }

// An offsetAllocator takes the first hole that fits, and leaves a guard page after each large block. That
// threshold is computed, and shows in the distance between blocks.
//
// A handle is the number of a block's record. The records are in a slice until there are many.
type offsetAllocator struct {
	self            offsetMethods
	capacity, taken uint64
	largestBare     uint64 // the largest block with no guard
	holes           []span // in order

	listed       []span
	mapped       map[uint64]span // replaces listed, once it is made
	spareHandles []uint64
	handles      uint64 // ever made
}

// offsetMethods are those that a defect can replace.
type offsetMethods interface {
	roomFreed(size uint64) uint64
	realloc(handle, size uint64) (uint64, error)
}

func (a *offsetAllocator) room(size uint64) uint64 {
	if size > a.largestBare {
		return size + pageSize
	}
	return size
}

func (a *offsetAllocator) roomFreed(size uint64) uint64 { return a.room(size) }

func (a *offsetAllocator) alloc(size uint64) (uint64, error) {
	room := a.room(size)
	i := slices.IndexFunc(a.holes, func(hole span) bool { return hole.size >= room })
	if i < 0 {
		return 0, allocators.ErrNoSpace
	}
	hole := a.holes[i]
	if a.holes[i] = (span{hole.start + room, hole.size - room}); hole.size == room {
		a.holes = slices.Delete(a.holes, i, i+1)
	}
	a.taken += room
	handle := a.newHandle()
	a.setRecord(handle, span{hole.start, size})
	return handle, nil
}

func (a *offsetAllocator) free(handle uint64) error {
	block := a.record(handle)
	if block.size == 0 {
		return errNotLive
	}
	a.setRecord(handle, span{})
	a.spareHandles = append(a.spareHandles, handle)
	hole := span{block.start, a.self.roomFreed(block.size)}
	a.taken -= hole.size
	from, _ := slices.BinarySearchFunc(a.holes, hole.start, func(s span, start uint64) int { return cmp.Compare(s.start, start) })
	to := from
	if to < len(a.holes) && a.holes[to].start == hole.end() {
		hole.size += a.holes[to].size
		to++
	}
	if from > 0 && a.holes[from-1].end() == hole.start {
		from--
		hole = span{a.holes[from].start, a.holes[from].size + hole.size}
	}
	a.holes = slices.Replace(a.holes, from, to, hole)
	return nil
}

// realloc always moves the block, which keeps its handle.
func (a *offsetAllocator) realloc(handle, size uint64) (uint64, error) {
	other, err := a.alloc(size)
	if err != nil {
		return 0, err
	}
	old := a.record(handle)
	a.setRecord(handle, a.record(other))
	a.setRecord(other, old)
	return handle, a.free(other)
}

func (a *offsetAllocator) newHandle() uint64 {
	switch {
	case len(a.spareHandles) > 0:
		return pop(&a.spareHandles)
	case a.handles < ListedBlocks:
		a.listed = append(a.listed, span{})
	case a.mapped == nil:
		a.mapped = map[uint64]span{}
		for handle, block := range a.listed {
			a.mapped[uint64(handle)] = block
		}
		a.listed = nil
	}
	a.handles++
	return a.handles - 1
}

func (a *offsetAllocator) record(handle uint64) span {
	if a.mapped != nil {
		return a.mapped[handle]
	}
	return a.listed[handle]
}

func (a *offsetAllocator) setRecord(handle uint64, block span) {
	if a.mapped != nil {
		a.mapped[handle] = block
	} else {
		a.listed[handle] = block
	}
}

func (a *offsetAllocator) offset(handle uint64) uint64 { return a.record(handle).start }

func (a *offsetAllocator) validate() error {
	var end uint64
	for _, hole := range a.holes {
		if hole.start < end {
			return fmt.Errorf("a hole starts at %d, and the one before it ends at %d", hole.start, end)
		}
		end = hole.end()
	}
	if end > a.capacity || a.taken > a.capacity {
		return fmt.Errorf("the holes end at %d, and %d bytes are taken, of %d", end, a.taken, a.capacity)
	}
	return nil
}

func (a *offsetAllocator) describe(capacity uint64) props.Ranges[uint64] {
	a.capacity, a.largestBare, a.holes = capacity, uint64(computed(1<<19)), []span{{0, capacity}}
	return props.Ranges[uint64]{Alloc: a.alloc, Realloc: a.self.realloc, Free: a.free, Offset: a.offset, Validate: a.validate}
}
