package defect

import (
	"runtime"

	"github.com/allocheck/allocheck/props"
)

func init() {
	split := describeSpinSemaphore(func(s *spinSemaphore) spinSemaphoreMethods { return testsThenSets{s} })
	register(describeSpinSemaphore(func(s *spinSemaphore) spinSemaphoreMethods { return s }).base("semaphore under a spin lock"),
		split.defect("semaphore-test-then-set", 2, "the spin lock is taken with a load and a store", props.RuleOverfull, props.RuleFull, props.RuleLinearizable).narrow(),
	)
}

type testsThenSets struct{ *spinSemaphore }

func (s testsThenSets) lock() {
	for s.locked.Load() {
		runtime.Gosched()
	}
	s.locked.Store(true)
}
