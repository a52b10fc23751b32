package defect

import "github.com/allocheck/allocheck/props"

func init() {
	untagged := idStackAllocator(func(s *idStack) idStackMethods { return headUntagged{s} })
	register(idStackAllocator(func(s *idStack) idStackMethods { return s }).base("lock-free stack of IDs"),
		untagged.defect("free-list-aba", 5, "the head has no tag, so Alloc cannot tell that its ID has left and come back", props.RuleOverlap, props.RuleFit).narrow(),
	)
}

type headUntagged struct{ *idStack }

func (s headUntagged) replaceHead(old uint64, link uint32) bool {
	return s.head.CompareAndSwap(old, uint64(link))
}
