package defect

import (
	"context"
	"slices"
	"sync"

	"github.com/allocheck/allocheck/props"
)

// A semaphore is a count under one mutex, with a line of waiters. Release serves them itself.
type semaphore struct {
	self     semaphoreMethods
	fair     bool
	capacity int64

	mu   sync.Mutex // guards the rest; every method of semaphoreMethods is called with it held
	held int64
	line []*ticket
}

// A ticket is a waiter. Its channel is closed once it holds its amount.
type ticket struct {
	n      int64
	served chan struct{}
	done   <-chan struct{} // of its context
}

// semaphoreMethods are those that a defect can replace.
type semaphoreMethods interface {
	fits(n int64) bool
	tryAcquire(n int64) bool
	acquire(ctx context.Context, n int64) error
	release(n int64)
	serve()
	giveUp(t *ticket)
}

func (s *semaphore) fits(n int64) bool { return n <= s.capacity-s.held }

func (s *semaphore) tryAcquire(n int64) bool {
	if !s.self.fits(n) || s.fair && len(s.line) > 0 {
		return false
	}
	s.held += n
	return true
}

func (s *semaphore) acquire(ctx context.Context, n int64) error {
	if s.self.tryAcquire(n) {
		return nil
	}
	return s.wait(ctx, ctx.Done(), n)
}

func (s *semaphore) wait(ctx context.Context, done <-chan struct{}, n int64) error {
	t := &ticket{n, make(chan struct{}), done}
	s.line = append(s.line, t)
	s.mu.Unlock()
	select {
	case <-t.served:
		s.mu.Lock()
		return nil
	case <-done:
		s.mu.Lock()
		s.self.giveUp(t)
		return ctx.Err()
	}
}

// leave reports whether the ticket was still in the line, and so has not been served.
func (s *semaphore) leave(t *ticket) bool {
	before := len(s.line)
	s.line = slices.DeleteFunc(s.line, func(other *ticket) bool { return other == t })
	return len(s.line) < before
}

// giveUp takes a cancelled waiter out of the line, and gives back an amount that it has had meanwhile.
func (s *semaphore) giveUp(t *ticket) {
	if !s.leave(t) {
		s.held -= t.n
	}
	s.self.serve()
}

func (s *semaphore) release(n int64) {
	s.held -= n
	s.self.serve()
}

// serveOne serves the first waiter that may go on, and reports whether there was one.
func (s *semaphore) serveOne() bool {
	i := slices.IndexFunc(s.line, func(t *ticket) bool { return s.self.fits(t.n) })
	if i < 0 || i > 0 && s.fair {
		return false
	}
	s.held += s.line[i].n
	close(s.line[i].served)
	return s.leave(s.line[i])
}

func (s *semaphore) serve() {
	for s.serveOne() {
		continue
	}
}

// lock takes the mutex, and returns the call that lets it go.
func (s *semaphore) lock() func() {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *semaphore) describe() props.Semaphore {
	return props.Semaphore{
		TryAcquire: func(n int64) bool { defer s.lock()(); return s.self.tryAcquire(n) },
		Acquire:    func(ctx context.Context, n int64) error { defer s.lock()(); return s.self.acquire(ctx, n) },
		Release:    func(n int64) { defer s.lock()(); s.self.release(n) },
	}
}
