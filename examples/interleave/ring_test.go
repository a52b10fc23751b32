// Package interleave_test checks published queues under the controlled scheduler. It is apart from the other
// examples because a twin is built from all that its package imports.
package interleave_test

import (
	"context"
	"math/bits"
	"strings"
	"testing"

	"github.com/Workiva/go-datastructures/queue"

	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/props"
)

func powerOfTwo(capacity int) int { return 1 << bits.Len(uint(capacity-1)) }

// ringPromises start at capacity 2, since Workiva's ring of one has another bug. They need no RealTime.
var ringPromises = props.QueuePromises{MinCapacity: 2, Holds: powerOfTwo, Concurrent: true, NoCancel: true}

func openRing(capacity int) (props.Queue, error) {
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
}

// Offer is documented to add the item "if there is space", but gives up when another push takes the cell
// that it has chosen: Workiva/go-datastructures#213. A test of your own would call props.Check, and fail.
func TestOfferIsRefusedWithRoomLeft(t *testing.T) {
	target := props.ForQueue(ringPromises, func(capacity int) (props.Queue, error) {
		q, err := openRing(capacity)
		q.Push = nil // an Offer loses to a Put as well
		return q, err
	})
	r, ran := kindtest.Interleave(t, target, props.Seed(1), props.MaxOps(20_000))
	if !ran {
		return
	}
	if r.Failure == nil {
		t.Fatal("want a failure, got:\n", report.Pass(&r))
	}
	account := report.Failure(r.Failure)
	t.Log("\n", account)
	if f := r.Failure; props.Rule(f.Rule) != props.RuleLinearizable || len(f.Script.Steps) != 2 ||
		strings.Count(f.Script.String(), ": try-push") != 2 || !strings.Contains(account, "stops before ring.go") {
		t.Error("want two Offers, one of which stops in ring.go")
	}
}

func TestRingBufferWithSpuriousFail(t *testing.T) {
	promises := ringPromises
	promises.SpuriousFail = true
	props.Check(t, props.ForQueue(promises, openRing), props.Interleave(), props.Seed(1), props.MaxOps(5000))
}
