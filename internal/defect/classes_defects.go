package defect

import "github.com/allocheck/allocheck/props"

// classHeapWith returns the heap of two classes with the method that D replaces.
func classHeapWith[D interface {
	~struct{ *classHeap }
	classHeapMethods
}]() Allocator {
	return classHeapAllocator(func(h *classHeap) classHeapMethods { return D{h} })
}

func init() {
	register(classHeapAllocator(func(h *classHeap) classHeapMethods { return h }).base("two size classes"),
		classHeapWith[locksOldClassFirst]().defect("realloc-lock-order", 4, "Realloc locks the old class and then the new, whichever is smaller", props.RuleHang).narrow(),
		classHeapWith[countsUnlocked]().defect("used-counted-unlocked", 3, "the bytes in use are counted under the lock of a class, though the classes share the count", props.RuleValidate).narrow(),
		classHeapWith[cutsIfNil]().defect("class-cut-twice", 2, "a test for nil stands in for sync.Once, so two first calls both cut the class into cells",
			props.RuleOverlap, props.RuleContent, props.RuleValidate).narrow(),
	)
}

type locksOldClassFirst struct{ *classHeap }

func (locksOldClassFirst) lockBoth(from, to *sizeClass) {
	from.mu.Lock()
	to.mu.Lock()
}

type countsUnlocked struct{ *classHeap }

func (h countsUnlocked) addUsed(n int) { h.used += n }

type cutsIfNil struct{ *classHeap }

func (cutsIfNil) prepare(c *sizeClass) {
	if c.free == nil {
		c.cut()
	}
}
