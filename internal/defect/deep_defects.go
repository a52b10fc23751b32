package defect

import (
	"github.com/allocheck/allocheck/internal/defect/deep"
	"github.com/allocheck/allocheck/props"
)

func deepHeap(open func(int) (props.Heap, error)) Allocator {
	return Allocator{Promises: props.Promises{NoZeroSize: true}, Heap: open}
}

func deepOffsets(open func(uint64) (props.Ranges[uint64], error)) Allocator {
	return Allocator{Promises: props.Promises{MinCapacity: 4 << 20, MaxCapacity: 1 << 30, MaxSize: 1 << 20, NoZeroSize: true, Bounded: true}, Ranges: open}
}

func deepFIFO(open func(uint64) (props.Ranges[uint64], error)) Allocator {
	return Allocator{Promises: props.Promises{MaxCapacity: 64 << 10, NoZeroSize: true, Bounded: true, FreeOrder: props.OldestFirst}, Ranges: open}
}

func init() {
	sharedCell := []props.Rule{props.RuleValidate, props.RuleOverlap, props.RuleContent}

	register(deepHeap(deep.TieredHeap).base("tiered heap"),
		deepHeap(deep.SmallLimitTaken).defect("deep-small-limit", 1, "the least medium size is served from the last class, whose cells are a byte shorter",
			props.RuleValidate, props.RuleOverlap, props.RuleContent, props.RulePanic).deep(),
		deepHeap(deep.MediumFreedLarge).defect("deep-medium-limit", 1, "Free takes a block for large if, with its header, it just reaches the limit of the medium tier",
			props.RuleValidate).deep(),
		deepHeap(deep.CopyCasesApart).defect("deep-realloc-gap", 2, "a few sizes lie between Realloc's two ways to copy", props.RuleContent).deep(),
		deepHeap(deep.HotCellListed).defect("deep-fast-path", 4, "after thousands of equal requests in turn with frees, a cell is kept at hand, and stays on its free list",
			append(sharedCell, props.RuleFree)...).deep(),
		deepHeap(deep.SweepOnlyRewinds).defect("deep-sweep", 4, "the sweep after some hundred thousand frees starts a chunk over, whose cells are live or listed",
			sharedCell...).deep(),
		deepHeap(deep.TrimmedAndCached).defect("deep-trim", 2, "a block that fills the cache exactly is both released and cached", props.RuleValidate).deep(),
		deepHeap(deep.PreparedCellUncut).defect("deep-known-sizes", 5, "the cell that is prepared after five known sizes in a row stays part of its chunk",
			append(sharedCell, props.RuleFree, props.RuleRefusal)...).needsCoverage(),
	)
	register(deepHeap(deep.PooledHeap).base("pools by powers of two"),
		deepHeap(deep.LimitMadeToMeasure).defect("deep-edge-cap", 3, "the largest pooled size, read from a table, is made to measure and then pooled", props.RulePanic).deep(),
	)
	register(deepHeap(deep.MappedHeap).base("heap that maps large blocks"),
		deepHeap(deep.LimitStaysMapped).defect("deep-edge-realloc", 2, "a block that shrinks to a computed limit stays mapped, where Free does not look for it",
			props.RuleFree, props.RuleRefusal).deep(),
	)
	register(deepHeap(deep.TrackedHeap).base("heap that tracks large blocks"),
		deepHeap(deep.LimitGetsRecord).defect("deep-edge-footprint", 1, "the largest untracked size, read from a table, gets a record that Free leaves",
			props.RuleValidate, props.RuleLeak).deep(),
	)
	register(deepOffsets(deep.OffsetAllocator).base("first fit with guard pages"),
		deepOffsets(deep.AbsentGuardFreed).defect("deep-edge-distance", 1, "at a computed limit, Free gives back a guard page that the block never had",
			props.RuleValidate, props.RuleOverlap, props.RuleBounds).deep(),
		deepOffsets(deep.RecordHeldOverMove).defect("deep-live-count", 3, "Realloc holds a pointer to a record, and at one count of live blocks the records move to a map",
			props.RuleOverlap, props.RuleValidate).deep(),
	)
	register(deepFIFO(deep.FIFOAllocator).base("ring allocator with running positions"),
		deepFIFO(deep.HeadOf32Bits).defect("deep-fifo-wraps-4gib", 4, "the head has 32 bits and the tail 64, so they part after 4 GiB",
			props.RuleValidate, props.RuleOverlap).deep(),
	)
	register(describeBuffer(plainRing, deep.ByteRing).base("ring of bytes with running positions"),
		describeBuffer(plainRing, deep.PositionsOf32Bits).defect("deep-buffer-wraps-4gib", 4, "the positions have 32 bits, and are compared as if they never wrapped",
			props.RuleLost, props.RuleLen, props.RuleFull, props.RuleCount, props.RuleContent, props.RulePanic).deep(),
	)
	register(Queue{Open: deep.CountingQueue}.base("queue that lowers its counters"),
		Queue{Open: deep.HeadLoweredFirst}.defect("deep-queue-renumber", 4, "after a million pushes the head is lowered, and then the tail by what is left of the head",
			props.RuleLen, props.RuleFull, props.RuleOrder, props.RuleLost).deep(),
	)
}
