package queues_test

import (
	"context"
	"maps"
	"sync/atomic"
	"testing"

	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/props"
)

// The promises limit the calls that are made, which a target that counts them can tell.
func TestPromisesAreKept(t *testing.T) {
	for name, p := range map[string]props.QueuePromises{
		"one call at a time":            {},
		"one producer, three consumers": {Concurrent: true, MaxProducers: 1, MaxConsumers: 3},
		"two producers, one consumer":   {Concurrent: true, MaxProducers: 2, MaxConsumers: 1, NoCancel: true},
	} {
		t.Run(name, func(t *testing.T) {
			target := channelWith(p, func(q *props.Queue) { checkOverlap(t, p, q) })
			props.Check(t, target, props.Seed(3), props.MaxOps(2000))
			if f := kindtest.Play(t, target, true, 0, "race 8 16 1; burst 8 3 1; close; try-push"); f != nil {
				t.Fatal(f)
			}
		})
	}
}

// checkOverlap makes q fail the test if more of its calls overlap than p allows.
func checkOverlap(t *testing.T, p props.QueuePromises, q *props.Queue) {
	var (
		inner               = *q
		pushes, pops, ended atomic.Int32
	)
	enter := func(count *atomic.Int32, most int) func() {
		if int(count.Add(1)) > max(most, 1) || !p.Concurrent && pushes.Load()+pops.Load() > 1 || ended.Load() > 0 {
			t.Errorf("%d pushes and %d pops at once, after %d calls of Close", pushes.Load(), pops.Load(), ended.Load())
		}
		return func() { count.Add(-1) }
	}
	q.TryPush = func(v uint64) (bool, error) { defer enter(&pushes, p.MaxProducers)(); return inner.TryPush(v) }
	q.TryPop = func() (uint64, bool, error) { defer enter(&pops, p.MaxConsumers)(); return inner.TryPop() }
	q.Push = func(ctx context.Context, v uint64) error {
		defer enter(&pushes, p.MaxProducers)()
		return inner.Push(ctx, v)
	}
	q.Pop = func(ctx context.Context) (uint64, error) { defer enter(&pops, p.MaxConsumers)(); return inner.Pop(ctx) }
	q.Close = func() error {
		if ended.Add(1) > 1 || pushes.Load()+pops.Load() > 0 {
			t.Error("Close came twice, or before the end")
		}
		return nil
	}
}

func TestFaultyDescriptionsAreErrors(t *testing.T) {
	same := func(*props.Queue) {}
	extra := func(actions ...props.Action) func(*props.Queue) { return func(q *props.Queue) { q.Extra = actions } }
	run := func(uint64) error { return nil }
	type promises = props.QueuePromises
	kindtest.MustBeRejected(t, map[string]props.Target{
		"open function is nil":           props.ForQueue(promises{}, nil),
		"capacity 3 (MinCapacity":        props.ForQueue(promises{MinCapacity: 3, MaxCapacity: 3}, func(int) (props.Queue, error) { return props.Queue{}, errClosed }),
		"MinCapacity is -1":              channelWith(promises{MinCapacity: -1}, same),
		"MaxCapacity is -1":              channelWith(promises{MaxCapacity: -1}, same),
		"MinCapacity is 5, above MaxCap": channelWith(promises{MinCapacity: 5, MaxCapacity: 4}, same),
		"MaxConsumers is -2":             channelWith(promises{Concurrent: true, MaxConsumers: -2}, same),
		"MaxProducers needs Concurrent":  channelWith(promises{MaxProducers: 1}, same),
		"MaxConsumers needs Concurrent":  channelWith(promises{MaxConsumers: 1}, same),
		"AtomicClose needs Concurrent":   channelWith(promises{CloseDrains: true, AtomicClose: true}, same),
		"Holds limits a queue that Unb":  channelWith(promises{Unbounded: true, Holds: powerOfTwo}, same),
		"Overwrites needs a full queue":  channelWith(promises{Unbounded: true, Overwrites: true}, same),
		"Bits is 31":                     channelWith(promises{Bits: 31}, same),
		"Bits is 65":                     channelWith(promises{Bits: 65}, same),
		"Holds gives 0 for capacity 1":   channelWith(promises{MaxCapacity: 1, Holds: func(n int) int { return n - 1 }}, same),
		"Queue.TryPush and Queue.Push":   channelWith(channelPromises, func(q *props.Queue) { q.TryPush, q.Push = nil, nil }),
		"Queue.TryPop and Queue.Pop":     channelWith(channelPromises, func(q *props.Queue) { q.TryPop, q.Pop = nil, nil }),
		"CloseDrains needs":              channelWith(channelPromises, func(q *props.Queue) { q.Close = nil }),
		"Extra[0].Name is empty":         channelWith(channelPromises, extra(props.Action{Run: run})),
		"Extra[0].Run is nil":            channelWith(channelPromises, extra(props.Action{Name: "a"})),
		"Extra[1].Name repeats":          channelWith(channelPromises, extra(props.Action{Name: "a", Run: run}, props.Action{Name: "A", Run: run})),
	})
}

func TestBitsFillsThatManyBitsWithDistinctValues(t *testing.T) {
	for _, width := range []int{32, 33, 48, 64} {
		var all uint64
		target := channelWith(props.QueuePromises{Bits: width}, func(q *props.Queue) {
			seen, tryPush := map[uint64]bool{0: true}, q.TryPush
			q.Push, q.TryPush = nil, func(v uint64) (bool, error) {
				if all |= v; seen[v] {
					t.Errorf("%#x is 0, or is pushed twice", v)
				}
				seen[v] = true
				return tryPush(v)
			}
		})
		if props.Check(t, target, props.Seed(1), props.MaxOps(2000)); all != ^uint64(0)>>(64-width) {
			t.Errorf("with Bits %d the values use the bits %#x", width, all)
		}
	}
}

func TestAnActionGetsEveryArgumentUpToItsMax(t *testing.T) {
	seen := map[uint64]bool{}
	target := channelWith(props.QueuePromises{}, func(q *props.Queue) {
		q.Extra = []props.Action{{Name: "mode", Max: 2, Run: func(arg uint64) error { seen[arg] = true; return nil }}}
	})
	props.Check(t, target, props.Seed(1), props.MaxOps(5000))
	if f := kindtest.Play(t, target, false, 0, "action mode 3"); f != nil || !maps.Equal(seen, map[uint64]bool{0: true, 1: true, 2: true}) {
		t.Errorf("it got %v; %v", seen, f)
	}
}
