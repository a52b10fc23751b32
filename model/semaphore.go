package model

// A Semaphore hands out amounts that sum to at most Capacity. Set that and use it. It never waits, and
// is not safe for concurrent use. A copy is a semaphore in the same state.
type Semaphore struct {
	Capacity int64

	held int64
}

// TryAcquire takes n if that much is free.
func (s *Semaphore) TryAcquire(n int64) bool {
	if n > s.Free() {
		return false
	}
	s.held += n
	return true
}

// Release gives back an amount that was acquired.
func (s *Semaphore) Release(n int64) { s.held -= n }

// Held returns the sum of what has been acquired and not released.
func (s *Semaphore) Held() int64 { return s.held }

// Free returns the largest amount that fits.
func (s *Semaphore) Free() int64 { return s.Capacity - s.held }
