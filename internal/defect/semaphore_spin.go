package defect

import (
	"runtime"
	"sync/atomic"

	"github.com/allocheck/allocheck/props"
)

// A spinSemaphore is a count under a spin lock. No call waits for an amount.
type spinSemaphore struct {
	self spinSemaphoreMethods

	locked atomic.Bool // guards free
	free   int64
}

// spinSemaphoreMethods are those that a defect can replace.
type spinSemaphoreMethods interface {
	lock()
}

func describeSpinSemaphore(replace func(*spinSemaphore) spinSemaphoreMethods) described {
	return describeSemaphore(props.SemaphorePromises{}, func(capacity int64) (props.Semaphore, error) {
		s := &spinSemaphore{free: capacity}
		s.self = replace(s)
		return props.Semaphore{TryAcquire: s.tryAcquire, Release: s.release}, nil
	})
}

func (s *spinSemaphore) lock() {
	for !s.locked.CompareAndSwap(false, true) {
		runtime.Gosched()
	}
}

func (s *spinSemaphore) unlock() { s.locked.Store(false) }

func (s *spinSemaphore) tryAcquire(n int64) bool {
	s.self.lock()
	defer s.unlock()
	if n > s.free {
		return false
	}
	s.free -= n
	return true
}

func (s *spinSemaphore) release(n int64) {
	s.self.lock()
	defer s.unlock()
	s.free += n
}
