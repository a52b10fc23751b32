package defect

import (
	"slices"

	"github.com/allocheck/allocheck/props"
)

// A skippingSemaphore is a semaphore that serves no waiter whose context has ended, since that one would
// only give its amount back.
type skippingSemaphore struct{ *semaphore }

func describeSkippingSemaphore(replace func(skippingSemaphore) semaphoreMethods) described {
	return describeSemaphore(unfairSemaphore, func(capacity int64) (props.Semaphore, error) {
		s := &semaphore{capacity: capacity}
		s.self = replace(skippingSemaphore{s})
		return s.describe(), nil
	})
}

func (s skippingSemaphore) serve() {
	for _, t := range slices.Clone(s.line) {
		if s.self.fits(t.n) && !t.cancelled() {
			s.held += t.n
			close(t.served)
			s.leave(t)
		}
	}
}

func (t *ticket) cancelled() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}
