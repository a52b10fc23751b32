package defect

import "github.com/allocheck/allocheck/props"

func init() {
	swapped := describeTotalsSemaphore(func(s *totalsSemaphore) totalsSemaphoreMethods { return loadsReleasedFirst{s} })
	register(describeTotalsSemaphore(func(s *totalsSemaphore) totalsSemaphoreMethods { return s }).base("lock-free semaphore"),
		swapped.defect("semaphore-loads-swapped", 4, "the total released is loaded before the total acquired, so more may seem held than ever was",
			props.RuleFull, props.RuleLinearizable).narrow(),
	)
}

type loadsReleasedFirst struct{ *totalsSemaphore }

func (s loadsReleasedFirst) fits(n int64) bool {
	return n <= s.capacity+s.released.Load()-s.acquired.Load()
}
