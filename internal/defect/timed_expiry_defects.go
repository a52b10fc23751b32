package defect

import (
	"time"

	"github.com/allocheck/allocheck/props"
)

// scrubberWith returns the heap with the method that D replaces.
func scrubberWith[D interface {
	~struct{ *scrubber }
	scrubberMethods
}]() Allocator {
	return scrubberAllocator(func(h *scrubber) scrubberMethods { return D{h} })
}

func init() {
	register(scrubberAllocator(func(h *scrubber) scrubberMethods { return h }).base("scrubber"),
		scrubberWith[timerNotStopped]().defect("reused-block-expires", 4, "a block is reused, and the timer that wipes it is not stopped", props.RuleContent),
		scrubberWith[ageTruncated]().defect("age-wraps", 4, "a block's age passes through 32 bits of milliseconds, and is negative after 25 days", props.RulePanic),
		scrubberWith[dueCountsAsFresh]().defect("due-counts-as-fresh", 4, "a block that is exactly as old as its timer counts as not yet wiped", props.RulePanic).deep(),
	)
}

type timerNotStopped struct{ *scrubber }

func (h timerNotStopped) revive(s *spare) bool { return s.bytes != nil || h.scrubber.revive(s) }

type ageTruncated struct{ *scrubber }

func (h ageTruncated) revive(s *spare) bool {
	h.scrubber.revive(s)
	return int32(time.Since(s.freed).Milliseconds()) < int32(scrubDelay/time.Millisecond)
}

type dueCountsAsFresh struct{ *scrubber }

func (h dueCountsAsFresh) revive(s *spare) bool {
	return h.scrubber.revive(s) || time.Since(s.freed) <= scrubDelay
}
