package defect

import (
	"sync"
	"sync/atomic"

	"github.com/allocheck/allocheck/props"
)

// A linkedQueue is Michael and Scott's queue with a lock at each end. Its first node holds no item, so
// a push and a pop meet only in the link of the last node.
type linkedQueue struct {
	self linkedMethods

	headMu sync.Mutex // guards head
	head   *queueNode
	tailMu sync.Mutex // guards tail; link is called with it held
	tail   *queueNode
}

type queueNode struct {
	value uint64
	next  atomic.Pointer[queueNode]
}

// linkedMethods are those that a defect can replace.
type linkedMethods interface {
	link(v uint64)
}

func linkedQueueOf(replace func(*linkedQueue) linkedMethods) Queue {
	return Queue{
		Promises: props.QueuePromises{Unbounded: true, Concurrent: true},
		Open: func(int) (props.Queue, error) {
			first := &queueNode{}
			q := &linkedQueue{head: first, tail: first}
			q.self = replace(q)
			return props.Queue{TryPush: q.tryPush, TryPop: q.tryPop}, nil
		},
	}
}

func (q *linkedQueue) tryPush(v uint64) (bool, error) {
	q.tailMu.Lock()
	defer q.tailMu.Unlock()
	q.self.link(v)
	return true, nil
}

func (q *linkedQueue) link(v uint64) {
	node := &queueNode{value: v}
	q.tail.next.Store(node)
	q.tail = node
}

func (q *linkedQueue) tryPop() (uint64, bool, error) {
	q.headMu.Lock()
	defer q.headMu.Unlock()
	node := q.head.next.Load()
	if node == nil {
		return 0, false, nil
	}
	q.head = node
	return node.value, true, nil
}
