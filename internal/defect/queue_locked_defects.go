package defect

import (
	"context"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

// The ways in which a lockedQueue is described.
var (
	tryQueue         = props.QueuePromises{}
	growingQueue     = props.QueuePromises{Unbounded: true}
	wideQueue        = props.QueuePromises{Bits: 64}
	overwritingQueue = props.QueuePromises{Overwrites: true, Concurrent: true, CloseDrains: true}
	closingQueue     = props.QueuePromises{CloseDrains: true}
	oneSlotQueue     = props.QueuePromises{Concurrent: true, MaxCapacity: 1}
	blockingQueue    = props.QueuePromises{CloseDrains: true, Concurrent: true, AtomicClose: true}
)

// lockedWith returns the locked queue with the method that D replaces.
func lockedWith[D interface {
	~struct{ *lockedQueue }
	lockedMethods
}](p props.QueuePromises) Queue {
	return Queue{Promises: p, Open: func(capacity int) (props.Queue, error) {
		q := &lockedQueue{grows: p.Unbounded, overwrites: p.Overwrites, items: make([]uint64, capacity)}
		q.self = D{q}
		return q.describe(p), nil
	}}
}

type soundLockedQueue struct{ *lockedQueue }

func init() {
	register(lockedWith[soundLockedQueue](tryQueue).base("queue with only Try calls"),
		lockedWith[indexMasked](tryQueue).defect("queue-wraps-by-mask", 3, "the index wraps with a mask, though the capacity is no power of two", props.RuleOrder, props.RulePhantom),
		lockedWith[slotKeptSpare](tryQueue).defect("queue-full-too-soon", 1, "it is taken for full when the next slot is the head", props.RuleFull),
		lockedWith[headMeetsTail](tryQueue).defect("queue-full-looks-empty", 2, "it is taken for empty whenever the head is the tail", props.RuleLost),
		lockedWith[emptyIfZero](tryQueue).defect("queue-stale-slot", 3, "an empty slot is known by its zero, and a pop does not clear it", props.RulePhantom),
		lockedWith[lengthModulo](tryQueue).defect("queue-len-wraps", 2, "Len is the distance from head to tail, which is 0 when full", props.RuleLen),
	)
	register(lockedWith[soundLockedQueue](growingQueue).base("growing queue"),
		lockedWith[growsInPlace](growingQueue).defect("queue-grows-wrapped", 6, "growing copies the array as it lies, wrapped or not", props.RuleOrder),
	)
	register(lockedWith[soundLockedQueue](wideQueue).base("queue of wide items"),
		lockedWith[tagsTopByte](wideQueue).defect("queue-loses-high-bits", 2, "the top byte of a slot is taken for a tag", props.RulePhantom),
	)
	register(lockedWith[soundLockedQueue](overwritingQueue).base("overwriting queue"),
		lockedWith[dropsNewest](overwritingQueue).defect("queue-overwrites-newest", 4, "a push on a full queue takes the place of the last", props.RulePhantom, props.RuleLost, props.RuleLinearizable),
	)
	takesItem := lockedWith[cancelAfterTaking](closingQueue).defect("queue-cancel-takes-item", 3, "Pop looks at its context after it has taken the item",
		props.RuleLost, props.RuleLen, props.RuleWakeup, props.RuleOverfull, props.RuleOrder, props.RuleClosed)
	takesItem.Longer = map[props.Rule]int{props.RuleOrder: 4, props.RuleClosed: 4}
	register(lockedWith[soundLockedQueue](closingQueue).base("queue that drains"),
		lockedWith[closedBeforeItems](closingQueue).defect("queue-close-drops", 3, "Pop looks at the closed flag before the items", props.RuleClosed),
		takesItem,
	)
	register(lockedWith[soundLockedQueue](oneSlotQueue).base("queue of one slot"),
		lockedWith[popsInTwoHalves](oneSlotQueue).racy("queue-full-and-empty", "a pop lets go of the lock half way, and the slot is then empty to pops and full to pushes", props.RuleLinearizable),
	)
	register(lockedWith[soundLockedQueue](blockingQueue).base("blocking queue"),
		lockedWith[noRecheck](blockingQueue).defect("queue-push-no-recheck", 4, "Push does not check again for room after it wakes", props.RuleOverfull, props.RuleOrder, props.RulePhantom, props.RuleLinearizable),
		lockedWith[closeForgetsProducers](blockingQueue).defect("queue-close-loses-wakeup", 3, "Close wakes the consumers and not the producers", props.RuleWakeup),
		lockedWith[closeSignals](blockingQueue).defect("queue-close-signals", 3, "Close signals where it should broadcast", props.RuleWakeup),
		lockedWith[signalsFirstItem](blockingQueue).defect("queue-signals-on-edge", 4, "only the push that ends the emptiness signals, and it wakes just one", props.RuleWakeup),
		lockedWith[tryPopWakesNobody](blockingQueue).defect("queue-try-pop-silent", 3, "TryPop makes room and wakes nobody", props.RuleWakeup),
		lockedWith[cancelKeepsSignal](blockingQueue).defect("queue-cancel-swallows-wakeup", 4, "a waiter that is cancelled and signalled at once keeps the signal", props.RuleWakeup),
		lockedWith[ignoresCancelAsleep](blockingQueue).defect("queue-ignores-cancel", 2, "a waiter looks at its context only before it sleeps", props.RuleCancel),
		lockedWith[wokenMeansClosed](blockingQueue).defect("queue-woken-means-closed", 3, "a Pop that wakes and finds no item takes the queue for closed", props.RuleError),
		lockedWith[joinsLate](blockingQueue).racy("queue-sleeps-after-unlock", "a waiter lets go of the lock before it joins the line", props.RuleWakeup),
		lockedWith[pushUnlocksAfterClosedCheck](blockingQueue).racy("queue-push-outruns-close", "Push lets go of the lock after it has seen that the queue is open", props.RuleClosed),
		lockedWith[asksContextUnlocked](blockingQueue).racy("queue-cancel-unheard", "a waiter looks at its context outside the lock, and misses the broadcast for its end", props.RuleCancel),
	)
}

type indexMasked struct{ *lockedQueue }

func (q indexMasked) slot(i int) int { return i & (len(q.items) - 1) }

type slotKeptSpare struct{ *lockedQueue }

func (q slotKeptSpare) full() bool { return q.slot(q.tail()+1) == q.head }

type headMeetsTail struct{ *lockedQueue }

func (q headMeetsTail) empty() bool { return q.head == q.tail() }

type emptyIfZero struct{ *lockedQueue }

func (q emptyIfZero) empty() bool { return q.items[q.head] == 0 }

type lengthModulo struct{ *lockedQueue }

func (q lengthModulo) length() int { return q.slot(q.tail() - q.head + len(q.items)) }

type growsInPlace struct{ *lockedQueue }

func (q growsInPlace) grow() {
	q.items, q.head = slices.Concat(q.items, make([]uint64, len(q.items))), 0
}

type closedBeforeItems struct{ *lockedQueue }

func (q closedBeforeItems) pop(ctx context.Context) (uint64, error) {
	if q.closed {
		return 0, allocators.ErrClosed
	}
	return q.lockedQueue.pop(ctx)
}

type cancelAfterTaking struct{ *lockedQueue }

func (q cancelAfterTaking) pop(ctx context.Context) (uint64, error) {
	v, err := q.lockedQueue.pop(ctx)
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	return v, err
}

type noRecheck struct{ *lockedQueue }

func (q noRecheck) push(ctx context.Context, v uint64) error {
	if q.full() && !q.closed {
		if err := q.wait(ctx, &q.producers); err != nil {
			return err
		}
	}
	if q.closed {
		return allocators.ErrClosed
	}
	q.put(v)
	return nil
}

type closeForgetsProducers struct{ *lockedQueue }

func (q closeForgetsProducers) wakeAll() { q.consumers.broadcast() }

type closeSignals struct{ *lockedQueue }

func (q closeSignals) wakeAll() {
	q.producers.signal()
	q.consumers.signal()
}

type signalsFirstItem struct{ *lockedQueue }

func (q signalsFirstItem) put(v uint64) {
	if q.store(v); q.count == 1 {
		q.consumers.signal()
	}
}

type tryPopWakesNobody struct{ *lockedQueue }

func (q tryPopWakesNobody) tryPop() (uint64, bool, error) {
	if q.empty() {
		return q.lockedQueue.tryPop()
	}
	return q.remove(), true, nil
}

type cancelKeepsSignal struct{ *lockedQueue }

func (q cancelKeepsSignal) giveUp(list *waitList, wake chan struct{}) { list.leave(wake) }

type ignoresCancelAsleep struct{ *lockedQueue }

func (q ignoresCancelAsleep) wait(ctx context.Context, list *waitList) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return q.lockedQueue.wait(context.Background(), list)
}

type wokenMeansClosed struct{ *lockedQueue }

func (q wokenMeansClosed) pop(ctx context.Context) (uint64, error) {
	if q.empty() && !q.closed {
		if err := q.wait(ctx, &q.consumers); err != nil {
			return 0, err
		}
	}
	if q.empty() {
		return 0, allocators.ErrClosed
	}
	return q.take(), nil
}

type joinsLate struct{ *lockedQueue }

func (q joinsLate) wait(ctx context.Context, list *waitList) error {
	q.mu.Unlock()
	wake := make(chan struct{}) // outside the lock, to hold it for less time
	q.mu.Lock()
	*list = append(*list, wake)
	return q.sleep(ctx, list, wake)
}

type pushUnlocksAfterClosedCheck struct{ *lockedQueue }

func (q pushUnlocksAfterClosedCheck) push(ctx context.Context, v uint64) error {
	if q.closed {
		return allocators.ErrClosed
	}
	q.mu.Unlock()
	err := ctx.Err() // foreign code, so not under the lock
	if q.mu.Lock(); err != nil {
		return err
	}
	if q.full() {
		return q.lockedQueue.push(ctx, v)
	}
	q.put(v)
	return nil
}

type asksContextUnlocked struct{ *lockedQueue }

// wait is written as for a sync.Cond, which cannot select on a context.
func (q asksContextUnlocked) wait(ctx context.Context, list *waitList) error {
	defer context.AfterFunc(ctx, func() { defer q.lock()(); list.broadcast() })()
	count, closed := q.count, q.closed
	q.mu.Unlock()
	err := ctx.Err()
	if q.mu.Lock(); err != nil || q.count != count || q.closed != closed {
		return err
	}
	return q.lockedQueue.wait(context.Background(), list)
}

type popsInTwoHalves struct{ *lockedQueue }

func (q popsInTwoHalves) tryPop() (uint64, bool, error) {
	v := q.items[q.head]
	if q.empty() || v == 0 {
		return 0, false, nil
	}
	q.items[q.head] = 0 // claimed, so that a large item could be copied out without the lock
	q.mu.Unlock()
	q.mu.Lock()
	q.take()
	return v, true, nil
}

type tagsTopByte struct{ *lockedQueue }

func (q tagsTopByte) put(v uint64) { q.lockedQueue.put(v << 8 >> 8) }

type dropsNewest struct{ *lockedQueue }

func (q dropsNewest) dropOldest() { q.count-- }
