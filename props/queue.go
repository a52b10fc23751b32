package props

import (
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
//
// The ways in are TryPush and Push, and the ways out TryPop and Pop: a Try call returns false and no
// error where the other would wait. Its other fields are Len, Validate, Close and Extra.
// [queues.Queue] gives their types.
type Queue = queues.Queue

// QueuePromises are what a queue claims. The zero value claims that it holds exactly its capacity
// and keeps its items in order, given one call at a time and none that would wait.
//
// MinCapacity, MaxCapacity, Holds, Unbounded and Overwrites say how much it holds, and Bits how wide its
// items are; Concurrent, MaxProducers, MaxConsumers and SpuriousFail how calls may overlap; and NoCancel,
// CloseDrains, AtomicClose and RealTime how they wait. [queues.Promises] describes each.
type QueuePromises = queues.Promises

// ForQueue describes a queue. open makes a fresh instance for each run. A description that makes no
// sense is reported when the target is first checked.
func ForQueue(p QueuePromises, open func(capacity int) (Queue, error)) Target {
	return Target(handle.Wrap(queues.New(p, open)))
}
