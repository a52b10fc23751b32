package defect

import (
	"sync/atomic"

	"github.com/allocheck/allocheck/props"
)

// A totalsSemaphore has no lock. It keeps two totals that only grow, and what is held is their difference.
type totalsSemaphore struct {
	self               totalsSemaphoreMethods
	capacity           int64
	acquired, released atomic.Int64
}

// totalsSemaphoreMethods are those that a defect can replace.
type totalsSemaphoreMethods interface {
	fits(n int64) bool
}

// With a capacity of 1, any call that could mislead fits would also excuse its answer.
func describeTotalsSemaphore(replace func(*totalsSemaphore) totalsSemaphoreMethods) described {
	return describeSemaphore(props.SemaphorePromises{MinCapacity: 2}, func(capacity int64) (props.Semaphore, error) {
		s := &totalsSemaphore{capacity: capacity}
		s.self = replace(s)
		return props.Semaphore{TryAcquire: s.tryAcquire, Release: s.release}, nil
	})
}

// fits loads acquired first, so that calls between the loads can only make too little seem held. A no
// is then true, and a wrong yes fails the compare-and-swap.
func (s *totalsSemaphore) fits(n int64) bool {
	return s.acquired.Load()-s.released.Load() <= s.capacity-n
}

func (s *totalsSemaphore) tryAcquire(n int64) bool {
	for {
		acquired := s.acquired.Load()
		if !s.self.fits(n) {
			return false
		}
		if s.acquired.CompareAndSwap(acquired, acquired+n) {
			return true
		}
	}
}

func (s *totalsSemaphore) release(n int64) { s.released.Add(n) }
