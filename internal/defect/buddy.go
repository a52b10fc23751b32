package defect

import (
	"math/bits"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

const buddyLeast = 4 // the order of the smallest block

// buddy is a buddy allocator of offsets, over the largest power of two in its capacity. A handle is
// a block's offset, with its order in the top byte.
type buddy struct {
	self  buddyMethods
	top   int // the order of the whole
	lists [32][]uint64
}

type buddyMethods interface {
	order(size uint64) int
	halve(start uint64, from, to int)
	join(start uint64, order int) (uint64, bool)
}

func buddyAllocator(replace func(*buddy) buddyMethods) Allocator {
	return Allocator{
		Promises: props.Promises{NoZeroSize: true, Bounded: true, Recovers: true, Align: 1 << buddyLeast},
		Ranges: func(capacity uint64) (props.Ranges[uint64], error) {
			b := &buddy{top: bits.Len64(capacity) - 1}
			b.self, b.lists[b.top] = replace(b), []uint64{0}
			return props.Ranges[uint64]{Alloc: b.alloc, Free: b.free, Offset: buddyOffset}, nil
		},
	}
}

func buddyOffset(handle uint64) uint64 { return handle << 8 >> 8 }

func (*buddy) order(size uint64) int { return max(bits.Len64(size-1), buddyLeast) }

func (b *buddy) alloc(size uint64) (uint64, error) {
	order := b.self.order(size)
	for from := order; from <= b.top; from++ {
		if last := len(b.lists[from]) - 1; last >= 0 {
			start := b.lists[from][last]
			b.lists[from] = b.lists[from][:last]
			b.self.halve(start, from, order)
			return uint64(order)<<56 | start, nil
		}
	}
	return 0, allocators.ErrNoSpace
}

// halve cuts a block down, and lists the upper halves.
func (b *buddy) halve(start uint64, from, to int) {
	for order := from - 1; order >= to; order-- {
		b.lists[order] = append(b.lists[order], start+1<<order)
	}
}

func (b *buddy) free(handle uint64) error {
	start, order := buddyOffset(handle), int(handle>>56)
	for ; order < b.top; order++ {
		joined, ok := b.self.join(start, order)
		if !ok {
			break
		}
		start = joined
	}
	b.lists[order] = append(b.lists[order], start)
	return nil
}

// join takes a block's buddy off its list if it is there, and returns the start of the pair.
func (b *buddy) join(start uint64, order int) (uint64, bool) {
	return start &^ (1 << order), b.unlist(start^1<<order, order)
}

func (b *buddy) unlist(start uint64, order int) bool {
	i := slices.Index(b.lists[order], start)
	if i >= 0 {
		b.lists[order] = slices.Delete(b.lists[order], i, i+1)
	}
	return i >= 0
}
