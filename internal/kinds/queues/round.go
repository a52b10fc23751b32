package queues

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
)

// A round is some workers calling the queue at once, with nothing to keep them in step. It has four
// phases: preload, run the workers, drain, and check the history.
//
// The workers stop when either side has none left. Each of the others then leaves after the call in
// hand, and the counts of successful calls tell whether that call should return by itself. Only a call
// that is right to wait is cancelled or served, so the end of a round never hides a lost wake-up.
type round struct {
	*queueMachine
	waiting.Round[call]
	queue Queue // a copy, for workers that outlive their instance

	// The plan.
	workers       []*worker   // by id
	firstValue    uint64      // the least value that is pushed; see valueOf
	preload       int         // items pushed before the workers start
	short         bool        // its history is short enough for porcupine
	readsCounts   bool        // a worker reads the others' counts around each call, to judge a refusal
	cancelsOthers bool        // workers cancel each other's calls
	wakeupRace    *wakeupRace // nil in any other round

	before []uint64 // for a group, the items that it starts with, which stand for a preload

	preloading  bool   // the first phase is not over
	blamedValue uint64 // the value that broke a rule, for the picture

	closeCalled   atomic.Bool
	closeReturned atomic.Bool
}

// auxID is the id of the auxiliary worker, which is no part of the race. It preloads the queue, serves
// the last waiters if they cannot be cancelled, and drains the queue.
const auxID = 0

// run runs the round. After a violation it draws the history, and gets the workers to leave if it can.
func (r *round) run() *machine.Violation {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	v := r.runPhases(ctx)
	if r.closed = r.closeCalled.Load(); v == nil {
		return nil
	}
	r.Round.Abort(r.blames, func() {
		cancel()
		for _, l := range r.Running {
			if r.p.NoCancel {
				r.unblock(r.workers[l.ID].sides[0])
			}
		}
	})
	return v
}

func (r *round) blames(c *call) bool { return r.blamedValue != 0 && c.value == r.blamedValue }

func (r *round) runPhases(ctx context.Context) *machine.Violation {
	r.preloading = true
	if v := r.runAlone(ctx, in, r.preload); v != nil {
		return v
	}
	r.preloading, r.preload = false, r.successes(in) // a long preload may have stopped early
	if v := r.runWorkers(ctx); v != nil {
		return v
	}
	return r.judge(ctx)
}

// judge drains the queue when the workers have left, and checks all that has come out.
func (r *round) judge(ctx context.Context) *machine.Violation {
	check := r.newDeliveryCheck()
	if v := check.pops(r.workers); v != nil {
		return v
	}
	r.closed = r.closeCalled.Load()
	if v := r.drain(ctx, check); v != nil {
		return v
	}
	if v := r.checkHistory(); v != nil {
		return v
	}
	r.env.Count(counterPushed, r.successes(in)-len(r.before))
	r.env.Count(counterRaced, r.successes(in)-len(r.before))
	return r.validate()
}

// drain pops what the workers have left, and checks that it is what should be there.
func (r *round) drain(ctx context.Context, check *deliveryCheck) *machine.Violation {
	if r.mayHaveOverwritten() {
		return r.drainOverwritten(ctx, check)
	}
	left := r.itemsHeld()
	if left > r.holds {
		return queuedef.RuleOverfull.Broke("the queue has accepted %s more than it has given, and holds %d", items(left), r.holds)
	}
	lenViolation := r.checkLen(left)
	aux := r.workers[auxID]
	aux.got = aux.got[:0]
	if v := r.runAlone(ctx, out, left); v != nil {
		return v
	}
	if r.queue.canTry(out) && !r.closed { // one more, which must find nothing
		aux.mustSucceed[out] = false
		aux.attempt(ctx, out, false)
	}
	if v := check.leftovers(aux); v != nil {
		return v
	}
	return lenViolation
}

// runAlone has the auxiliary worker move n items while no other is running.
func (r *round) runAlone(ctx context.Context, s side, n int) *machine.Violation {
	if n <= 0 {
		return nil
	}
	w := r.assignAux(s, n)
	w.alone, w.mustSucceed[s] = true, s == in // if a pop fails, deliveryCheck names the lost item
	r.start(ctx, w)
	return r.awaitExit(false)
}

// assignAux sets the auxiliary worker up to move n items.
func (r *round) assignAux(s side, n int) *worker {
	w := r.workers[auxID]
	w.sides, w.iterations, w.mustSucceed, w.alone, w.persistent = []side{s}, n, [2]bool{}, false, false
	return w
}

func (r *round) start(ctx context.Context, w *worker) {
	w.Start(func() { w.run(ctx) })
}

// runWorkers runs the workers until all have left. When those that remain are right to wait, it cancels
// their context, or else has the auxiliary worker serve them one at a time.
func (r *round) runWorkers(ctx context.Context) *machine.Violation {
	workerCtx, release := context.WithCancel(ctx)
	defer release()
	r.clock.Barrier.Reset()
	for _, w := range r.workers[1:] {
		r.start(workerCtx, w)
	}
	for len(r.Running) > 0 {
		if s, mustWait := r.stopIfOneSided(); mustWait && !r.p.NoCancel {
			release()
		} else if mustWait && r.queue.canBlock(s) {
			w := r.assignAux(s.other(), 1)
			w.persistent = true
			r.start(ctx, w)
		}
		if v := r.awaitExit(workerCtx.Err() != nil); v != nil {
			return v
		}
	}
	return nil
}

// stopIfOneSided stops the round if all the running workers are on one side. It returns that side, and
// whether the queue is full or empty for it, so that its calls must wait. The auxiliary worker never
// must: it is started only for an item or a slot that is certainly there.
func (r *round) stopIfOneSided() (side, bool) {
	s := r.workers[r.Running[0].ID].sides[0]
	if slices.ContainsFunc(r.Running, func(l *waiting.Lane[call]) bool {
		return l.ID == auxID || slices.Contains(r.workers[l.ID].sides, s.other())
	}) {
		return s, false
	}
	// Set stop before reading the counts: a worker whose call is not counted yet will then see it.
	r.Stop.Store(true)
	return s, !r.closeCalled.Load() && !r.canProceed(s, r.itemsHeld())
}

// awaitExit waits for a worker to leave. The caller makes sure that at least one has no reason to stay,
// so it is a violation if none does. cancelled says that their context has ended.
func (r *round) awaitExit(cancelled bool) *machine.Violation {
	progress := func() int64 { return int64(r.successes(in) + r.successes(out)) }
	return r.AwaitExit(progress, func(ids []int) *machine.Violation {
		switch {
		case cancelled:
			return queuedef.RuleCancel.Broke("the goroutines %v still wait after their contexts have ended", ids)
		case r.closeReturned.Load():
			return queuedef.RuleWakeup.Broke("the goroutines %v still wait after Close", ids).Under("CloseDrains")
		}
		return queuedef.RuleWakeup.Broke("the goroutines %v are stuck while the queue should hold %s: a wake-up, an item or a slot was lost", ids, r.describeFill(min(r.itemsHeld(), r.holds)))
	})
}

// successes returns how many calls on one side are known to have succeeded.
func (r *round) successes(s side) (n int) {
	for _, w := range r.workers {
		n += int(w.succeeded[s].Load())
	}
	return n
}

// itemsHeld returns how many items the queue holds, going by the calls that have returned.
func (r *round) itemsHeld() int { return r.successes(in) - r.successes(out) }

// valueOf returns the value of a worker's nth push. deliveryCheck.find is its inverse.
func (r *round) valueOf(id, nth int) uint64 {
	if id == auxID && nth < len(r.before) {
		return r.before[nth]
	}
	return r.firstValue + uint64(nth*len(r.workers)+id)
}
