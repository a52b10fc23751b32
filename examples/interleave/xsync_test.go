package interleave_test

import (
	"testing"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/allocheck/allocheck/props"
)

type tryQueue interface {
	TryEnqueue(uint64) bool
	TryDequeue() (uint64, bool)
}

func describe(q tryQueue) (props.Queue, error) {
	return props.Queue{
		TryPush: func(v uint64) (bool, error) { return q.TryEnqueue(v), nil },
		TryPop:  func() (uint64, bool, error) { v, ok := q.TryDequeue(); return v, ok, nil },
	}, nil
}

// It too gives up when it loses a race, and its documents say so.
func TestXsyncMPMCQueue(t *testing.T) {
	promises := props.QueuePromises{Holds: powerOfTwo, Concurrent: true, SpuriousFail: true}
	target := props.ForQueue(promises, func(capacity int) (props.Queue, error) { return describe(xsync.NewMPMCQueue[uint64](capacity)) })
	props.Check(t, target, props.Interleave(), props.Seed(1), props.MaxOps(20_000))
}

// Every script of up to four calls on a queue of one, under every schedule with up to two preemptions.
func TestXsyncSPSCQueue(t *testing.T) {
	promises := props.QueuePromises{Concurrent: true, MaxProducers: 1, MaxConsumers: 1}
	target := props.ForQueue(promises, func(capacity int) (props.Queue, error) { return describe(xsync.NewSPSCQueue[uint64](capacity)) })
	props.Check(t, target, props.Interleave(), props.Exhaustive(4))
}
