package defect

import "github.com/allocheck/allocheck/props"

// guardedPoolWith returns the pool with the method that D replaces.
func guardedPoolWith[D interface {
	~struct{ *guardedPool }
	guardedPoolMethods
}]() Allocator {
	return guardedPoolAllocator(func(p *guardedPool) guardedPoolMethods { return D{p} })
}

func init() {
	register(guardedPoolAllocator(func(p *guardedPool) guardedPoolMethods { return p }).base("guarded pool"),
		guardedPoolWith[guardDropped]().defect("finalizer-frees-live-block", 3, "nothing holds a block's guard, so its finalizer frees the live block", props.RuleOverlap),
		guardedPoolWith[guardStaysArmed]().defect("finalizer-frees-again", 5, "Free leaves the finalizer set, which frees the block a second time", props.RuleOverlap),
	)
}

type guardDropped struct{ *guardedPool }

func (guardDropped) hold(*guard) {}

type guardStaysArmed struct{ *guardedPool }

func (guardStaysArmed) disarm(*guard) {}
