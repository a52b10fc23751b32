package defect

import "github.com/allocheck/allocheck/props"

// blockRingWith returns the ring allocator with the method that D replaces.
func blockRingWith[D interface {
	~struct{ *blockRing }
	blockRingMethods
}]() Allocator {
	return blockRingAllocator(func(c *blockRing) blockRingMethods { return D{c} })
}

func init() {
	register(blockRingAllocator(func(c *blockRing) blockRingMethods { return c }).base("ring of blocks"),
		blockRingWith[fullLooksEmpty]().defect("full-looks-empty", 5, "a ring whose head has come round to its tail is taken for empty", props.RuleOverlap),
		blockRingWith[endWraps]().defect("end-wraps", 2, "the offset plus the size wraps, and passes the check", props.RuleBounds),
		blockRingWith[neverRewound]().defect("ring-not-rewound", 5, "an emptied ring goes on from where it was", props.RuleRecovers),
	)
}

type fullLooksEmpty struct{ *blockRing }

func (c fullLooksEmpty) wrapped() bool { return c.head < c.tail }

type endWraps struct{ *blockRing }

func (c endWraps) place(size uint64) (uint64, bool) {
	if !c.wrapped() && c.head+size <= c.capacity {
		return c.head, true
	}
	return c.blockRing.place(size)
}

type neverRewound struct{ *blockRing }

func (c neverRewound) free(handle uint64) error {
	c.tail = handle >> 32
	c.live--
	return nil
}
