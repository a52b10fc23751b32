package defect

import (
	"math/bits"
	"slices"

	"github.com/allocheck/allocheck/props"
)

// buddyWith returns the buddy allocator with the method that D replaces.
func buddyWith[D interface {
	~struct{ *buddy }
	buddyMethods
}]() Allocator {
	return buddyAllocator(func(b *buddy) buddyMethods { return D{b} })
}

func init() {
	register(buddyAllocator(func(b *buddy) buddyMethods { return b }).base("buddy"),
		buddyWith[orderOf32Bits]().defect("size-truncated", 1, "the order is taken from the low 32 bits of the size", props.RuleBounds, props.RuleOverlap),
		buddyWith[joinKeepsStart]().defect("buddy-wrong-start", 5, "a joined pair starts at the block freed last, and not at the lower", props.RuleOverlap, props.RuleBounds, props.RuleRecovers),
		buddyWith[joinLooksAtHead]().defect("buddy-only-at-head", 9, "a buddy is found only at the head of its list", props.RuleRecovers),
	)
}

type orderOf32Bits struct{ *buddy }

func (orderOf32Bits) order(size uint64) int { return max(bits.Len32(uint32(size-1)), buddyLeast) }

type joinKeepsStart struct{ *buddy }

func (b joinKeepsStart) join(start uint64, order int) (uint64, bool) {
	return start, b.unlist(start^1<<order, order)
}

type joinLooksAtHead struct{ *buddy }

func (b joinLooksAtHead) join(start uint64, order int) (uint64, bool) {
	list := b.lists[order]
	if len(list) == 0 || slices.Index(list, start^1<<order) != len(list)-1 {
		return 0, false
	}
	return b.buddy.join(start, order)
}
