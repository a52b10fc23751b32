// Package model holds the reference models: short, slow and plainly right. They share no logic with
// the allocators that they judge, and each runs as an allocator itself.
package model

import (
	"math/bits"
	"slices"

	"github.com/allocheck/allocheck/allocators"
)

// A Policy chooses among the holes that fit. Of equal holes, each takes the lowest.
type Policy int

// The policies.
const (
	FirstFit Policy = iota // the lowest hole
	BestFit                // the smallest hole
	WorstFit               // the largest hole
)

// An Allocator hands out offsets in [Base, Base+Capacity). A block takes its size plus Overhead,
// rounded up to Granule, from the low end of its hole, and its offset is that of the byte after
// the Overhead. Set the fields and use it; every call takes time linear in the live blocks.
//
// All that it stores is the list of blocks. Holes are whatever lies between them, so there is no
// splitting or merging to get wrong.
type Allocator struct {
	Policy            Policy
	Base, Capacity    uint64
	Granule, Overhead uint64 // a Granule of 0 is 1

	blocks []span // in order, counting from Base
	counts allocators.Stats
}

type span struct{ start, size uint64 }

func (s span) end() uint64 { return s.start + s.size }

// Alloc returns the offset of a new block. A size of 0 is an error, since an empty block has no
// offset, and so is one that overflows when it is rounded.
func (a *Allocator) Alloc(size uint64) (uint64, error) { return a.AllocAligned(size, 1) }

// AllocAligned is Alloc with an offset that is a multiple of align. A hole fits if it holds the
// block after the least padding that aligns it, and the padding stays a hole. That padding is a
// whole number of granules if Granule is a power of two that divides Base plus Overhead.
func (a *Allocator) AllocAligned(size, align uint64) (uint64, error) {
	if bits.OnesCount64(align) != 1 {
		return 0, allocators.ErrAlign
	}
	need, ok := a.need(size)
	if !ok {
		return 0, allocators.ErrSize
	}
	block, ok := a.choose(need, align)
	if !ok {
		a.counts.Refusals++
		return 0, allocators.ErrNoSpace
	}
	a.counts.Allocs++
	return a.insert(block), nil
}

// AllocAt returns offset, if a block can lie there: inside one hole, in whole granules from Base.
func (a *Allocator) AllocAt(offset, size uint64) (uint64, error) {
	need, ok := a.need(size)
	if !ok {
		return 0, allocators.ErrSize
	}
	block := span{offset - a.Base - a.Overhead, need}
	for i := range len(a.blocks) + 1 {
		hole := a.gap(i)
		if need <= hole.size && block.start-hole.start <= hole.size-need && block.start%max(a.Granule, 1) == 0 {
			a.counts.Allocs++
			return a.insert(block), nil
		}
	}
	a.counts.Refusals++
	return 0, allocators.ErrNoSpace
}

// Free takes back the block at an offset.
func (a *Allocator) Free(offset uint64) error {
	i := a.find(offset)
	if i < 0 {
		return allocators.ErrBadBlock
	}
	a.blocks = slices.Delete(a.blocks, i, i+1)
	a.counts.Frees++
	return nil
}

// Realloc gives a block a new size above 0, and returns its offset. The block stays if it fits with
// the hole after it. Else it slides to the start of the hole before, if it fits with both holes.
// Else it moves to where Alloc would put it.
func (a *Allocator) Realloc(offset, size uint64) (uint64, error) {
	i := a.find(offset)
	if i < 0 {
		return 0, allocators.ErrBadBlock
	}
	need, ok := a.need(size)
	if !ok {
		return 0, allocators.ErrSize
	}
	before, after := a.gap(i), a.gap(i+1)
	block := span{a.blocks[i].start, need}
	switch {
	case need <= after.end()-block.start:
	case need <= after.end()-before.start:
		block.start = before.start
	default:
		if block, ok = a.choose(need, 1); !ok {
			a.counts.Refusals++
			return 0, allocators.ErrNoSpace
		}
	}
	a.blocks = slices.Delete(a.blocks, i, i+1)
	a.counts.Reallocs++
	return a.insert(block), nil
}

// Reset frees every block.
func (a *Allocator) Reset() { a.blocks = nil }

// Holes returns the holes, lowest first. Their offsets include Base.
func (a *Allocator) Holes() []allocators.Hole {
	var holes []allocators.Hole
	for i := range len(a.blocks) + 1 {
		if gap := a.gap(i); gap.size > 0 {
			holes = append(holes, allocators.Hole{Offset: a.Base + gap.start, Size: gap.size})
		}
	}
	return holes
}

// Stats returns the statistics.
func (a *Allocator) Stats() allocators.Stats {
	s := a.counts
	s.Capacity, s.Blocks = a.Capacity, len(a.blocks)
	for i := range len(a.blocks) + 1 {
		if gap := a.gap(i); gap.size > 0 {
			s.Holes++
			s.Free += gap.size
			s.LargestHole = max(s.LargestHole, gap.size)
		}
	}
	s.Used = s.Capacity - s.Free
	return s
}

// gap returns what lies before block i, or after the last block. It may be empty.
func (a *Allocator) gap(i int) span {
	start, end := uint64(0), a.Capacity
	if i > 0 {
		start = a.blocks[i-1].end()
	}
	if i < len(a.blocks) {
		end = a.blocks[i].start
	}
	return span{start, end - start}
}

// need returns the room that a block takes, or false if the size is 0 or that overflows.
func (a *Allocator) need(size uint64) (uint64, bool) {
	granule := max(a.Granule, 1)
	sum, carry := bits.Add64(size, a.Overhead, 0)
	high, need := bits.Mul64((sum-1)/granule+1, granule)
	return need, size > 0 && carry == 0 && high == 0
}

// choose returns where the policy puts a new block.
func (a *Allocator) choose(need, align uint64) (block span, found bool) {
	var chosen span
	for i := range len(a.blocks) + 1 {
		hole := a.gap(i)
		padding := -(a.Base + hole.start + a.Overhead) & (align - 1)
		if need > hole.size || padding > hole.size-need {
			continue
		}
		if !found || a.Policy == BestFit && hole.size < chosen.size || a.Policy == WorstFit && hole.size > chosen.size {
			chosen, block, found = hole, span{hole.start + padding, need}, true
		}
	}
	return block, found
}

func (a *Allocator) insert(block span) (offset uint64) {
	i := 0
	for i < len(a.blocks) && a.blocks[i].start < block.start {
		i++
	}
	a.blocks = slices.Insert(a.blocks, i, block)
	a.counts.Peak = max(a.counts.Peak, a.Stats().Used)
	return a.Base + block.start + a.Overhead
}

func (a *Allocator) find(offset uint64) int {
	return slices.IndexFunc(a.blocks, func(b span) bool { return a.Base+b.start+a.Overhead == offset })
}
