// Package checks is in somebody else's module. The test that builds it writes its go.mod, and its dependencies.
package checks

import (
	"sync"
	"testing"

	ancient "example.com/Ancient"
	cached "example.com/cached/gate"
	moved "example.com/moved"
	_ "example.com/user/withasm"
	"github.com/allocheck/allocheck/props"
)

type semaphore interface {
	TryAcquire(n int64) bool
	Release(n int64)
}

var same = func(n int64) int64 { return n }

func check(t *testing.T, maxOps int64, open func(capacity int64) semaphore) {
	props.Check(t, props.ForSemaphore(props.SemaphorePromises{}, func(capacity int64) (props.Semaphore, error) {
		s := open(same(capacity))
		return props.Semaphore{TryAcquire: s.TryAcquire, Release: s.Release}, nil
	}), props.Interleave(), props.Seed(1), props.MaxOps(maxOps), props.Parallel(1))
}

var racy = map[string]func(capacity int64) semaphore{
	"generic":        func(n int64) semaphore { return &cached.Generic[int64]{Capacity: n} },
	"without go.mod": func(n int64) semaphore { return &ancient.Gate{Capacity: n} },
	"replaced":       func(n int64) semaphore { return &moved.Gate{Capacity: n} },
}

func TestRacy(t *testing.T) {
	for name, open := range racy {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, 1_000_000, open)
		})
	}
}

type sound struct {
	sync.Mutex
	free int64
}

func (s *sound) TryAcquire(n int64) bool {
	s.Lock()
	defer s.Unlock()
	if s.free < n {
		return false
	}
	s.free -= n
	return true
}

func (s *sound) Release(n int64) { s.TryAcquire(-n) }

func TestSound(t *testing.T) { check(t, 2000, func(n int64) semaphore { return &sound{free: n} }) }
