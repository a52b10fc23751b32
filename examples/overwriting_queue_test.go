package examples_test

import (
	"testing"

	"github.com/emirpasic/gods/queues/circularbuffer"

	"github.com/allocheck/allocheck/props"
)

func TestGodsCircularBuffer(t *testing.T) {
	props.Check(t, props.ForQueue(props.QueuePromises{Overwrites: true, Bits: 64}, func(capacity int) (props.Queue, error) {
		q := circularbuffer.New(capacity)
		return props.Queue{
			TryPush: func(v uint64) (bool, error) { q.Enqueue(v); return true, nil },
			TryPop: func() (uint64, bool, error) {
				item, ok := q.Dequeue()
				v, _ := item.(uint64)
				return v, ok, nil
			},
			Len: q.Size,
		}, nil
	}), seeded...)
}
