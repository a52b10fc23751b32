package queues

import (
	"context"
	"slices"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
)

// Under Overwrites the counts of calls no longer say what a queue holds, once more has been pushed than
// fits. They still say whether a pop has to wait so long as fewer items than that have been popped,
// since an item is dropped only from a full queue. So consumers that may wait keep below that number.

// planOverwriting has some workers push, and the others pop too slowly or too seldom to keep up.
func (r *round) planOverwriting(rand *rng.Rand, workers, total int) {
	producers := min(1+rand.Intn(workers), r.p.mostOverlapping(in))
	consumers := min(workers-producers, r.p.mostOverlapping(out), r.holds)
	for range producers {
		r.addWorker(rand, 1+total/producers, in).mustSucceed[in] = !r.p.SpuriousFail
	}
	tries := r.queue.canTry(out) && (!r.queue.canBlock(out) || !rand.OneIn(4))
	for range consumers {
		if tries {
			r.addWorker(rand, 1+total/consumers, out).randomTries = true
		} else {
			r.addWorker(rand, min(r.holds, total+consumers)/consumers, out)
		}
	}
}

func (r *round) mayHaveOverwritten() bool { return r.p.Overwrites && r.successes(in) > r.holds }

// drainOverwritten is drain where nobody knows how many items are left. Porcupine judges which were dropped.
func (r *round) drainOverwritten(ctx context.Context, check *deliveryCheck) *machine.Violation {
	aux, most := r.workers[auxID], r.holds+1
	aux.got = aux.got[:0]
	if !r.queue.canTry(out) && !r.closed { // a Pop too many would wait, so fill it first
		if v := r.runAlone(ctx, in, r.holds); v != nil {
			return v
		}
		most = r.holds
	}
	if v := r.runAlone(ctx, out, most); v != nil {
		return v
	}
	if v := check.pops([]*worker{aux}); v != nil {
		return v
	}
	switch {
	case len(aux.got) > r.holds:
		return queuedef.RuleOverfull.Broke("after a race the queue gave more than the %s that it holds", items(r.holds))
	case r.successes(out) < r.holds:
		return queuedef.RuleLost.Broke("of %s only %d came out, and the queue holds %d", items(r.successes(in)), r.successes(out), r.holds).Under("Overwrites")
	case !r.newestCameOut():
		return queuedef.RuleLost.Broke("the newest item never came out, whichever goroutine pushed it").Under("Overwrites")
	}
	r.env.Count(counterOverwritten, r.itemsHeld())
	r.skipValues()
	return nil
}

// newestCameOut reports whether an item has been popped that may be the newest: the last of some worker.
// A preloaded item is not the newest, since more has been pushed than a preload holds.
func (r *round) newestCameOut() bool {
	workers := r.workers
	if int(workers[auxID].succeeded[in].Load()) == r.preload {
		workers = workers[auxID+1:]
	}
	return slices.ContainsFunc(workers, (*worker).lastCameOut)
}

// lastCameOut reports whether the last of the worker's pushes that succeeded has been popped.
func (w *worker) lastCameOut() bool {
	for _, state := range slices.Backward(w.pushes) {
		if state != refused {
			return state == popped
		}
	}
	return false
}
