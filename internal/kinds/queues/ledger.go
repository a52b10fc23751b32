package queues

import (
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
)

// A fate is what has become of the value of one push.
type fate uint8

const (
	refused      fate = iota
	accepted          // before any Close began
	acceptedLate      // perhaps while it ran
	popped
)

// A ledger applies the rules that take one pass over a round of any length: every item that went
// in comes out once, and no consumer sees the items of one producer out of order.
type ledger struct {
	*round
	newest []uint64 // by producer, the last of its values that has come out
}

func (r *round) ledger() *ledger { return &ledger{r, make([]uint64, len(r.workers))} }

// find returns the worker that pushed a value, and its fate, or nil if it was never pushed.
func (l *ledger) find(value uint64) (lane int, _ *fate) {
	lanes := uint64(len(l.workers))
	lane, index := int((value-l.base)%lanes), (value-l.base)/lanes
	if fates := l.workers[lane].fates; value >= l.base && index < uint64(len(fates)) {
		return lane, &fates[index]
	}
	return lane, nil
}

// enter books what some consumers got, all at the same time but after those entered before.
func (l *ledger) enter(consumers []*worker) *machine.Violation {
	earlier := slices.Clone(l.newest)
	for _, w := range consumers {
		last := slices.Clone(earlier)
		for _, value := range w.got {
			lane, f := l.find(value)
			l.culprit = value
			switch {
			case f == nil:
				return queuedef.RulePhantom.Broke("goroutine %d popped %d, which was not pushed in this round", w.lane, value)
			case *f == refused:
				return queuedef.RulePhantom.Broke("goroutine %d popped %d, whose push had failed", w.lane, value)
			case *f == popped:
				return queuedef.RulePhantom.Broke("goroutine %d popped %d, which came out twice", w.lane, value)
			case value < last[lane]:
				return queuedef.RuleOrder.Broke("goroutine %d pushed %d before %d, and they came out the other way round", lane, value, last[lane])
			case w.alone && *f == accepted && l.saidClosed():
				return queuedef.RuleClosed.Broke("Pop failed because of Close, and left %d, which was pushed before Close began", value).Under("CloseDrains")
			case w.alone && l.p.AtomicClose && l.saidClosed():
				return queuedef.RuleClosed.Broke("Pop failed because of Close, and left %d, whose push overlapped Close and succeeded", value).Under("AtomicClose")
			}
			*f, last[lane], l.newest[lane] = popped, value, max(l.newest[lane], value)
		}
	}
	l.culprit = 0
	return nil
}

// saidClosed reports whether a Pop of the race failed because of Close.
func (l *ledger) saidClosed() bool {
	return slices.ContainsFunc(l.workers[1:], func(w *worker) bool { return w.toldClosed })
}

// close books what was left in the queue, after which every item must have come out.
func (l *ledger) close(usher *worker) *machine.Violation {
	if v := l.enter([]*worker{usher}); v != nil {
		return v
	}
	for _, w := range l.workers {
		if i := slices.IndexFunc(w.fates, func(f fate) bool { return f == accepted || f == acceptedLate }); i >= 0 {
			l.culprit = l.base + uint64(i*len(l.workers)+w.lane)
			return queuedef.RuleLost.Broke("goroutine %d pushed %d, which never came out", w.lane, l.culprit)
		}
		l.issued = max(l.issued, l.base+uint64(len(w.fates)*len(l.workers)))
	}
	return nil
}
