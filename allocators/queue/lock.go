package queue

import "github.com/allocheck/allocheck/allocators"

// A lock is a mutex that a context can give up on. It has room for one.
type lock chan struct{}

func (l lock) take(p waitMode) (bool, error) {
	select {
	case l <- struct{}{}:
		return true, nil
	default:
	}
	if l == nil { // of the zero Queue
		return false, allocators.ErrClosed
	}
	if p.ctx == nil {
		return false, nil
	}
	select {
	case l <- struct{}{}:
		return true, nil
	case <-p.ctx.Done():
		return false, p.ctx.Err()
	}
}

func (l lock) leave() { <-l }
