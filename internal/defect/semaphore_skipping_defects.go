package defect

import "github.com/allocheck/allocheck/props"

func init() {
	loses := describeSkippingSemaphore(func(s skippingSemaphore) semaphoreMethods { return doneMeansUnserved{s} })
	register(describeSkippingSemaphore(func(s skippingSemaphore) semaphoreMethods { return s }).base("semaphore that skips the cancelled"),
		loses.defect("semaphore-select-loses-grant", 5, "a waiter is served and then cancelled before its select, which may pick either",
			props.RuleFull, props.RuleWakeup, props.RuleLinearizable).narrow(),
	)
}

type doneMeansUnserved struct{ skippingSemaphore }

// No waiter is served after its context has ended, but one may have been served just before.
func (s doneMeansUnserved) giveUp(t *ticket) { s.leave(t) }
