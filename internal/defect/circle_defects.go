package defect

import "github.com/allocheck/allocheck/props"

// circleWith returns the ring allocator with the method that D replaces.
func circleWith[D interface {
	~struct{ *circle }
	circleMethods
}]() Allocator {
	return circleAllocator(func(c *circle) circleMethods { return D{c} })
}

func init() {
	register(circleAllocator(func(c *circle) circleMethods { return c }).base("ring of blocks"),
		circleWith[fullLooksEmpty]().defect("full-looks-empty", 5, "a ring whose head has come round to its tail is taken for empty", props.RuleOverlap),
		circleWith[endWraps]().defect("end-wraps", 2, "the offset plus the size wraps, and passes the check", props.RuleBounds),
		circleWith[neverRewound]().defect("ring-not-rewound", 5, "an emptied ring goes on from where it was", props.RuleRecovers),
	)
}

type fullLooksEmpty struct{ *circle }

func (c fullLooksEmpty) wrapped() bool { return c.head < c.tail }

type endWraps struct{ *circle }

func (c endWraps) place(size uint64) (uint64, bool) {
	if !c.wrapped() && c.head+size <= c.capacity {
		return c.head, true
	}
	return c.circle.place(size)
}

type neverRewound struct{ *circle }

func (c neverRewound) free(handle uint64) error {
	c.tail = handle >> 32
	c.live--
	return nil
}
