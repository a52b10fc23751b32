package interleave_test

import (
	"errors"
	"io"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/props"
)

var errTimeout = errors.New("timed out")

func sendWithin[T any](c chan T, v T) error {
	select {
	case c <- v:
		return nil
	case <-time.After(3 * time.Second):
		return errTimeout
	}
}

func receiveWithin[T any](c chan T, d time.Duration) (v T, err error) {
	select {
	case v = <-c:
	case <-time.After(d):
		err = errTimeout
	}
	return v, err
}

// The schedule may let time pass at any moment, and what then times out is not at fault.
//
//nightly:skip
func TestATimeoutIsNoFailure(t *testing.T) {
	needTwin(t)
	for name, c := range map[string]struct {
		target props.Target
		steps  string
	}{
		"drain": {props.ForQueue(props.QueuePromises{Concurrent: true}, func(capacity int) (props.Queue, error) {
			items := make(chan uint64, capacity)
			return props.Queue{
				TryPush: func(v uint64) (bool, error) { return sendWithin(items, v) == nil, nil },
				TryPop: func() (uint64, bool, error) {
					v, err := receiveWithin(items, time.Millisecond)
					return v, err == nil, nil
				},
			}, nil
		}), "1: try-push; 2: try-push"},
		"free": {props.ForHeap(props.Promises{Concurrent: true}, func(int) (props.Heap, error) {
			lock := make(chan bool, 1)
			return props.Heap{
				Alloc: func(size int) ([]byte, error) { return make([]byte, size), nil },
				Free: func([]byte) error {
					err := sendWithin(lock, true)
					if err == nil {
						<-lock
					}
					return err
				},
			}, nil
		}), "a = alloc 1; b = alloc 1; 1: free a; 2: free b"},
		"release": {props.ForBuffer(props.BufferPromises{Blocks: true, Holds: func(int) int { return 0 }}, func(int) (props.Buffer, error) {
			pipe := make(chan byte)
			return props.Buffer{
				Write: func(p []byte) (int, error) {
					for i, b := range p {
						if sendWithin(pipe, b) != nil {
							return i, io.ErrShortWrite
						}
					}
					return len(p), nil
				},
				Read: func(p []byte) (n int, err error) {
					if p[0], err = receiveWithin(pipe, 3*time.Second); err != nil {
						return 0, err
					}
					return 1, nil
				},
			}, nil
		}), "1: read 1; 1: read 1; 2: a = write 1"},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := kindtest.ReplayInterleaved(t, c.target, kindtest.Parse(t, c.steps))
			if r.Failure != nil || len(r.Stale) > 0 || r.Tally.Choices == 0 {
				t.Errorf("%v after %d choices, and stale: %q", r.Failure, r.Tally.Choices, r.Stale)
			}
		})
	}
}

//nightly:skip
func TestACallsOwnSleepExcusesNothing(t *testing.T) {
	needTwin(t)
	target := semaphore(func(c *counter, s *props.Semaphore) {
		s.TryAcquire = func(n int64) bool {
			if !c.mu.TryLock() {
				time.Sleep(time.Microsecond)
				return false
			}
			c.mu.Unlock()
			return c.take(n)
		}
	})
	r, _ := kindtest.ReplayInterleaved(t, target, kindtest.Parse(t, "capacity 2; 1: a = try-acquire 1; 2: b = try-acquire 1"))
	mustFind(t, &r, props.RuleLinearizable)
}
