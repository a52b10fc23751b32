package examples_test

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/fifo"
	tickets "github.com/eapache/go-resiliency/semaphore"
	"golang.org/x/sync/semaphore"

	"github.com/allocheck/allocheck/props"
)

func openWeighted(capacity int64) (props.Semaphore, error) {
	s := semaphore.NewWeighted(capacity)
	return props.Semaphore{TryAcquire: s.TryAcquire, Acquire: s.Acquire, Release: s.Release}, nil
}

// Until March 2020, when the first waiter gave up, the next slept on though it fitted: golang/go#37852.
func TestSyncSemaphore(t *testing.T) {
	target := props.ForSemaphore(props.SemaphorePromises{Fair: true}, openWeighted)
	if !*old {
		props.Check(t, target, briefly...)
		return
	}
	mustFind(t, target, props.RuleWakeup, 4, impatient)

	synctest.Test(t, func(t *testing.T) {
		s := semaphore.NewWeighted(2)
		s.TryAcquire(1)
		ctx, cancel := context.WithCancel(t.Context())
		start(func() { _ = s.Acquire(ctx, 2) })
		returned := start(func() { _ = s.Acquire(t.Context(), 1) })
		cancel()
		confirm(t, returned(), false)
	})
}

func openCockroach(capacity int64) (props.Semaphore, error) {
	s := fifo.NewSemaphore(capacity)
	return props.Semaphore{TryAcquire: s.TryAcquire, Acquire: s.Acquire, Release: s.Release}, nil
}

// Its instances share channels through a sync.Pool, which the virtual clock does not allow.
func TestCockroachSemaphore(t *testing.T) {
	props.Check(t, props.ForSemaphore(props.SemaphorePromises{Fair: true, RealTime: true}, openCockroach), briefly...)
}

// It adds the amount to what is held before it compares, and the sum overflows.
func TestCockroachSemaphoreGrantsAHugeAmount(t *testing.T) {
	promises := props.SemaphorePromises{Fair: true, RealTime: true, MaxWeight: math.MaxInt64}
	mustBreak(t, props.ForSemaphore(promises, openCockroach), props.RuleOverfull)

	s := fifo.NewSemaphore(1)
	confirm(t, s.TryAcquire(1) && s.TryAcquire(math.MaxInt64), true)
}

func TestResiliencySemaphore(t *testing.T) {
	props.Check(t, props.ForSemaphore(props.SemaphorePromises{MaxWeight: 1, NoCancel: true}, func(capacity int64) (props.Semaphore, error) {
		s := tickets.New(int(capacity), time.Hour)
		return props.Semaphore{Acquire: func(context.Context, int64) error { return s.Acquire() }, Release: func(int64) { s.Release() }}, nil
	}), briefly...)
}

func openResiliencyWithNoTimeout(capacity int64) (props.Semaphore, error) {
	s := tickets.New(int(capacity), 0)
	return props.Semaphore{TryAcquire: func(int64) bool { return s.Acquire() == nil }, Release: func(int64) { s.Release() }}, nil
}

// A timer that has run out and a free ticket are two cases of one select, which takes either.
func TestResiliencySemaphoreRefusesAFreeTicket(t *testing.T) {
	mustBreak(t, props.ForSemaphore(props.SemaphorePromises{MaxWeight: 1}, openResiliencyWithNoTimeout), props.RuleFull)

	s, refused := tickets.New(1000, 0), false
	for range 1000 {
		refused = refused || s.Acquire() != nil
	}
	confirm(t, refused, true)
}
