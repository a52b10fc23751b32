package deep

import "github.com/allocheck/allocheck/props"

// The queue, and its defect.
var (
	CountingQueue    = queueWith[soundCountingQueue]
	HeadLoweredFirst = queueWith[headLoweredFirst]
)

// queueWith opens the queue with the method that D replaces.
func queueWith[D interface {
	~struct{ *countingQueue }
	queueMethods
}](capacity int) (props.Queue, error) {
	q := new(countingQueue)
	q.self = D{q}
	return q.describe(capacity), nil
}

type soundCountingQueue struct{ *countingQueue }

type headLoweredFirst struct{ *countingQueue }

func (q headLoweredFirst) renumber() {
	q.head -= q.wholeTurns()
	q.tail -= q.wholeTurns()
}
