package defect

import (
	"fmt"

	"github.com/allocheck/allocheck/props"
)

// binsWith returns the binned allocator with the method that D replaces.
func binsWith[D interface {
	~struct{ *bins }
	binsMethods
}]() Allocator {
	return binsAllocator(func(b *bins) binsMethods { return D{b} })
}

func init() {
	register(binsAllocator(func(b *bins) binsMethods { return b }).base("bins"),
		binsWith[binRoundedUp]().defect("bin-rounded-up", 1, "at one size class the search starts a bin too high", props.RuleFit, props.RuleRecovers),
		binsWith[firstInBin]().defect("first-in-bin", 2, "the first hole in a bin that fits is taken, and not the smallest", props.RuleFit),
		binsWith[sliverLost]().defect("sliver-lost", 3, "a remainder too small for a hole is never returned", props.RuleFit, props.RuleRecovers).longer(props.RuleRecovers, 5),
		binsWith[alignsOffset]().defect("base-not-aligned", 1, "the offset is aligned before the base is added", props.RuleAlignment),
		binsWith[slotTableFull]().defect("past-512-blocks", 3, "the handle has nine bits for the slot", props.RuleOverlap),
		binsWith[generationWraps]().defect("256th-reuse", 5, "the handle has eight bits for the generation", props.RuleFree),
		binsWith[offsetTruncated]().defect("offset-truncated", 2, "offsets pass through 32 bits", props.RuleOverlap, props.RuleFit, props.RuleBounds),
		binsWith[compactsUnasked]().defect("compacts-unasked", 2, "when no hole fits, Alloc compacts, moving blocks under their owners", props.RuleMoved, props.RuleOverlap, props.RuleFit),
		binsWith[growthDropsStart]().defect("table-growth-drops-offset", 2, "when the table of slots grows, one field is not copied", props.RuleMoved),
		binsWith[compactWhenFull]().defect("compact-when-full", 2, "compacting an allocator that is exactly full is an error", props.RuleAction),
		binsWith[spareSlotLost]().defect("spare-slot-lost", 5, "the last spare slot is never reused, nor counted as spare", props.RuleClose),
	)
}

type binRoundedUp struct{ *bins }

func (binRoundedUp) firstBin(size uint64) int {
	if bin := binOf(size); bin != binOf(3072) {
		return bin
	}
	return binOf(roundUp(size, 1024))
}

type firstInBin struct{ *bins }

func (firstInBin) choose(bin []extent, size uint64) (extent, bool) {
	for _, hole := range bin {
		if hole.size >= size {
			return hole, true
		}
	}
	return extent{}, false
}

type sliverLost struct{ *bins }

func (b sliverLost) split(hole extent, size uint64) uint64 {
	if hole.size-size >= binsMinHole {
		b.addHole(extent{hole.start + size, hole.size - size})
	}
	return size
}

type alignsOffset struct{ *bins }

func (alignsOffset) align(start, align uint64) uint64 { return roundUp(start, align) }

type slotTableFull struct{ *bins }

func (b slotTableFull) handle(slot int) uint64 {
	return uint64(b.slots[slot].generation)<<32 | uint64(slot&0x1ff)
}

type generationWraps struct{ *bins }

func (b generationWraps) handle(slot int) uint64 {
	return uint64(uint8(b.slots[slot].generation))<<32 | uint64(slot)
}

type offsetTruncated struct{ *bins }

func (b offsetTruncated) offset(handle uint64) uint64 {
	return binsBase + uint64(uint32(b.slots[uint32(handle)].start))
}

type compactsUnasked struct{ *bins }

func (b compactsUnasked) exhausted(size uint64) (extent, bool) {
	if b.compact() != nil {
		return extent{}, false
	}
	return b.find(size)
}

type growthDropsStart struct{ *bins }

func (b growthDropsStart) takeSlot() int {
	if len(b.spare) == 0 && len(b.slots) == cap(b.slots) {
		grown := make([]binsSlot, len(b.slots), 2*len(b.slots)+1)
		for i, old := range b.slots {
			grown[i].size, grown[i].generation, grown[i].live = old.size, old.generation, old.live
		}
		b.slots = grown
	}
	return b.bins.takeSlot()
}

type compactWhenFull struct{ *bins }

func (b compactWhenFull) compact() error {
	end := b.pack()
	if end >= b.capacity {
		return fmt.Errorf("the blocks take %d of %d bytes", end, b.capacity)
	}
	b.addHole(extent{end, b.capacity - end})
	return nil
}

type spareSlotLost struct{ *bins }

func (b spareSlotLost) takeSlot() int {
	if last := len(b.spare) - 1; last >= 0 {
		slot := b.spare[last]
		if b.spare = b.spare[:last]; last > 0 {
			return slot
		}
	}
	b.slots = append(b.slots, binsSlot{})
	return len(b.slots) - 1
}
