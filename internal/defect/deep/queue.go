package deep

import "github.com/allocheck/allocheck/props"

// A countingQueue is a ring of items. It lowers its counters now and then, so that they never overflow.
type countingQueue struct {
	self       queueMethods
	items      []uint64
	head, tail int
	pushes     int // since the counters were lowered
}

// queueMethods are those that a defect can replace.
type queueMethods interface{ renumber() }

func (q *countingQueue) length() int { return q.tail - q.head }

func (q *countingQueue) tryPush(v uint64) (bool, error) {
	if q.length() >= len(q.items) {
		return false, nil
	}
	q.items[q.tail%len(q.items)] = v
	q.tail++
	if q.pushes++; q.pushes == RenumberEvery {
		q.pushes = 0
		q.self.renumber()
	}
	return true, nil
}

func (q *countingQueue) tryPop() (uint64, bool, error) {
	if q.length() == 0 {
		return 0, false, nil
	}
	q.head++
	return q.items[(q.head-1)%len(q.items)], true, nil
}

// wholeTurns returns the pops that went into complete turns of the ring.
func (q *countingQueue) wholeTurns() int { return q.head - q.head%len(q.items) }

func (q *countingQueue) renumber() {
	q.tail -= q.wholeTurns()
	q.head -= q.wholeTurns()
}

func (q *countingQueue) describe(capacity int) props.Queue {
	q.items = make([]uint64, capacity)
	return props.Queue{TryPush: q.tryPush, TryPop: q.tryPop, Len: q.length}
}
