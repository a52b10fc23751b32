package examples_test

import (
	"context"
	"math/bits"
	"testing"

	"github.com/Workiva/go-datastructures/queue"

	"github.com/allocheck/allocheck/props"
)

// ringBuffer describes Workiva's RingBuffer, from a given capacity up. It rounds that up to a power
// of two, waits by spinning, takes no context, and its Offer gives up when it loses a race.
func ringBuffer(least int) props.Target {
	promises := props.QueuePromises{
		MinCapacity: least,
		Holds:       func(capacity int) int { return 1 << bits.Len(uint(capacity-1)) },
		Concurrent:  true, SpuriousFail: true, NoCancel: true, RealTime: true,
	}
	return props.ForQueue(promises, func(capacity int) (props.Queue, error) {
		r := queue.NewRingBuffer(uint64(capacity))
		return props.Queue{
			TryPush: func(v uint64) (bool, error) { return r.Offer(v) },
			Push:    func(_ context.Context, v uint64) error { return r.Put(v) },
			Pop: func(context.Context) (uint64, error) {
				item, err := r.Get()
				v, _ := item.(uint64)
				return v, err
			},
			Len:   func() int { return int(r.Len()) },
			Close: func() error { r.Dispose(); return nil },
		}, nil
	})
}

// With one cell, the stamp that says "filled" is the one that the next push takes for "free".
func TestRingBufferOfOneAcceptsTwo(t *testing.T) {
	mustFind(t, ringBuffer(1), props.RuleOverfull, 2)

	r := queue.NewRingBuffer(1)
	first, _ := r.Offer(1)
	second, _ := r.Offer(2)
	confirm(t, first && second, true)
}

func TestRingBufferFromTwo(t *testing.T) {
	props.Check(t, ringBuffer(2), props.Seed(1), props.MaxOps(20_000))
}

func TestBufferedChannel(t *testing.T) {
	target := props.ForQueue(props.QueuePromises{Concurrent: true}, func(capacity int) (props.Queue, error) {
		c := make(chan uint64, capacity)
		return props.Queue{
			TryPush: func(v uint64) (bool, error) {
				select {
				case c <- v:
					return true, nil
				default:
					return false, nil
				}
			},
			Push: func(ctx context.Context, v uint64) error {
				select {
				case c <- v:
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			},
			Pop: func(ctx context.Context) (uint64, error) {
				select {
				case v := <-c:
					return v, nil
				case <-ctx.Done():
					return 0, ctx.Err()
				}
			},
			Len: func() int { return len(c) },
		}, nil
	})
	props.Check(t, target, props.Seed(1), props.MaxOps(20_000))
}
