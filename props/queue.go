package props

import (
	"context"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/queues"
)

// The rules of queues.
const (
	RuleOrder        Rule = "order"        // an item came out before an older one
	RuleLost         Rule = "lost"         // an item that went in does not come out
	RulePhantom      Rule = "phantom"      // an item came out twice, or never went in
	RuleFull         Rule = "full"         // a push was refused while there was room
	RuleOverfull     Rule = "overfull"     // a push was accepted while there was none
	RuleLen          Rule = "len"          // Len is not the number of items
	RuleError        Rule = "error"        // a call on an open queue failed, its context still live
	RuleWakeup       Rule = "wakeup"       // a call waits, with nothing to wait for
	RuleCancel       Rule = "cancel"       // a call waits after its context has ended
	RuleClosed       Rule = "closed"       // after Close, a push succeeds or a pop withholds an item
	RuleLinearizable Rule = "linearizable" // no order of some overlapping calls explains their results
)

// A Queue is one instance of a first-in first-out queue. It needs one way in and one way out; a nil
// field is an operation that it lacks. No value is pushed twice, and none is 0.
type Queue struct {
	TryPush  func(v uint64) (ok bool, err error)   // on a full queue: false, nil
	TryPop   func() (v uint64, ok bool, err error) // on an empty queue: false, nil
	Push     func(ctx context.Context, v uint64) error
	Pop      func(ctx context.Context) (uint64, error)
	Len      func() int
	Validate func() error // the target's own consistency check
	Close    func() error // called once
	Extra    []Action     // one that Resets empties the queue
}

// QueuePromises are what a queue claims. The zero value claims that it holds exactly its capacity
// and keeps its items in order, given one call at a time and none that would wait.
type QueuePromises struct {
	// The range that open is called with, 1 to 16 by default.
	MinCapacity, MaxCapacity int
	// Holds returns how many items fit, where that is not the capacity.
	Holds func(capacity int) int
	// Unbounded says that it is never full. The capacity is where it starts.
	Unbounded bool
	// Concurrent says that it is linearizable for many producers and consumers, and that any call
	// that makes room or adds an item wakes a waiter. Len, Validate and Extra are still called only
	// while no other call is running, parked waiters aside.
	Concurrent bool
	// With Concurrent, the most pushes and the most pops that overlap. 0 is any number.
	MaxProducers, MaxConsumers int
	// SpuriousFail lets a Try call fail for no other reason than that it overlaps another call.
	SpuriousFail bool
	// NoCancel says that Push and Pop ignore their context: only an item or Close ends a wait.
	NoCancel bool
	// CloseDrains says that Close wakes every waiter, that Push then fails, and that Pop gives what
	// is left and then fails. Without it, Close comes only at the end of a run.
	CloseDrains bool
	// RealTime keeps Check from using the virtual clock of testing/synctest. A queue needs it if it
	// waits by spinning or on a mutex, or if its instances share channels or timers, as through a
	// global sync.Pool.
	RealTime bool
	// AtomicClose adds to CloseDrains that once Pop has failed because of Close, no item is left: not
	// even that of a push which overlapped Close. A channel with a second one for Close lacks it.
	AtomicClose bool
}

// ForQueue describes a queue. open makes a fresh instance for each run. A description that makes no
// sense is reported when the target is first checked.
func ForQueue(p QueuePromises, open func(capacity int) (Queue, error)) Target {
	if open == nil {
		return Target(handle.Wrap(queues.New(queues.Promises(p), nil)))
	}
	return Target(handle.Wrap(queues.New(queues.Promises(p), func(capacity int) (queues.Queue, error) {
		q, err := open(capacity)
		return queues.Queue{
			TryPush: q.TryPush, TryPop: q.TryPop, Push: q.Push, Pop: q.Pop,
			Len: q.Len, Validate: q.Validate, Close: q.Close, Extra: q.Extra,
		}, err
	})))
}
