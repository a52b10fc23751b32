package queues_test

import (
	"errors"

	"github.com/allocheck/allocheck/props"
)

// channelWith returns a queue on a channel, with one thing wrong or unusual.
func channelWith(p props.QueuePromises, change func(q *props.Queue)) props.Target {
	return testQueue{promises: p, open: func(capacity int) props.Queue {
		q := channel(capacity)
		change(&q)
		return q
	}}.target()
}

var channelPromises = props.QueuePromises{Concurrent: true, CloseDrains: true}

var errClosed = errors.New("closed")

type testQueue struct {
	name     string
	promises props.QueuePromises
	open     func(capacity int) props.Queue
}

func (s testQueue) target() props.Target {
	return props.ForQueue(s.promises, func(capacity int) (props.Queue, error) { return s.open(capacity), nil })
}
