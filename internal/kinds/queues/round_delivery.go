package queues

import (
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
)

// A pushState is what has become of the value of one push.
type pushState uint8

const (
	refused      pushState = iota
	accepted               // before any Close began
	acceptedLate           // perhaps while Close ran
	popped
)

// A deliveryCheck applies the rules that need only one pass over a round, however long: every item that
// went in comes out once, and no consumer sees the items of one producer out of order.
type deliveryCheck struct {
	*round
	newest []int // by producer, the last of its pushes that has come out
}

func (r *round) newDeliveryCheck() *deliveryCheck {
	return &deliveryCheck{r, make([]int, len(r.workers))}
}

// find returns the id of the worker that pushed a value, which of its pushes that was, and the state of that
// push, which is nil if the value was never pushed.
func (d *deliveryCheck) find(value uint64) (id, nth int, _ *pushState) {
	if i := slices.Index(d.before, value); i >= 0 {
		return auxID, i, &d.workers[auxID].pushes[i]
	}
	n := uint64(len(d.workers))
	id, index := int((value-d.firstValue)%n), (value-d.firstValue)/n
	if pushes := d.workers[id].pushes; index < uint64(len(pushes)) && d.valueOf(id, int(index)) == value {
		return id, int(index), &pushes[index]
	}
	return id, 0, nil
}

// pops checks the values that some consumers got. They ran at the same time as each other, but after the
// consumers of any earlier call.
func (d *deliveryCheck) pops(consumers []*worker) *machine.Violation {
	earlier := slices.Clone(d.newest)
	for _, w := range consumers {
		last := slices.Clone(earlier)
		for _, value := range w.got {
			id, nth, state := d.find(value)
			d.blamedValue = value
			switch {
			case state == nil:
				return queuedef.RulePhantom.Broke("goroutine %d popped %s, which was not pushed in this round", w.ID, d.bits.spell(value))
			case *state == refused:
				return queuedef.RulePhantom.Broke("goroutine %d popped %s, whose push had failed", w.ID, d.bits.spell(value))
			case *state == popped:
				return queuedef.RulePhantom.Broke("goroutine %d popped %s, which came out twice", w.ID, d.bits.spell(value))
			case nth < last[id]:
				return queuedef.RuleOrder.Broke("goroutine %d pushed %s before %s, and they came out the other way round", id, d.bits.spell(value), d.bits.spell(d.valueOf(id, last[id])))
			case w.alone && *state == accepted && d.anySawClosed():
				return queuedef.RuleClosed.Broke("Pop failed because of Close, and left %s, which was pushed before Close began", d.bits.spell(value)).Under("CloseDrains")
			case w.alone && d.p.AtomicClose && d.anySawClosed():
				return queuedef.RuleClosed.Broke("Pop failed because of Close, and left %s, whose push overlapped Close and succeeded", d.bits.spell(value)).Under("AtomicClose")
			}
			*state, last[id], d.newest[id] = popped, nth, max(d.newest[id], nth)
		}
	}
	d.blamedValue = 0
	return nil
}

// anySawClosed reports whether a Pop of the racing workers failed because of Close.
func (d *deliveryCheck) anySawClosed() bool {
	return slices.ContainsFunc(d.workers[1:], func(w *worker) bool { return w.sawClosed })
}

// leftovers checks what the auxiliary worker has drained, after which every item must have come out.
func (d *deliveryCheck) leftovers(aux *worker) *machine.Violation {
	if v := d.pops([]*worker{aux}); v != nil {
		return v
	}
	for _, w := range d.workers {
		if i := slices.IndexFunc(w.pushes, func(state pushState) bool { return state == accepted || state == acceptedLate }); i >= 0 {
			d.blamedValue = d.valueOf(w.ID, i)
			return queuedef.RuleLost.Broke("goroutine %d pushed %s, which never came out", w.ID, d.bits.spell(d.blamedValue))
		}
	}
	d.skipValues()
	return nil
}

// skipValues keeps later pushes from the values that the round has used.
func (r *round) skipValues() {
	for _, w := range r.workers {
		r.lastValue = max(r.lastValue, r.firstValue+uint64(len(w.pushes)*len(r.workers)))
	}
}
