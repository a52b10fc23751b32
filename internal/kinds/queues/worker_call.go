package queues

import (
	"context"
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
)

// attempt makes one call, judges what can be judged at once, and reports whether it succeeded.
func (w *worker) attempt(ctx context.Context, s side, blocking bool) bool {
	r, c := w.round, call{side: s, blocking: blocking, bits: w.round.bits}
	if s == in {
		c.value = r.valueOf(w.ID, len(w.pushes))
	}
	if w.Pause(); r.cancelsOthers && w.ID != auxID {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		w.cancel.Store(&cancel)
		w.maybeCancelAnother()
		defer w.maybeCancelAnother()
	}
	before, wasClosed := 0, r.closeReturned.Load()
	if r.readsCounts {
		before = r.successes(s.other())
	}
	w.Begin(&c)
	given := ctx
	if r.wakeupRace != nil && w.ID == waiterID {
		given = r.wakeupRace.WaiterContext(ctx)
	}
	r.queue.perform(given, &c)
	w.End(&c)

	closeCalled := r.closeCalled.Load()
	w.noteResult(&c, closeCalled)
	switch {
	case c.ok && s == in && wasClosed:
		w.Fail(queuedef.RuleClosed.Broke("%s succeeded after Close", c.Request()).Under("CloseDrains"))
	case c.ok, blocking && ctx.Err() != nil, w.Delayed: // deliveryCheck will judge the item, if there is one
	case closeCalled:
		w.sawClosed = w.sawClosed || s == out && blocking
	case c.err != nil:
		w.Fail(unexpected(c.Request(), &c))
	default:
		w.judgeRefusal(&c, before)
	}
	return c.ok
}

// noteResult records a call for the round's counts and its deliveryCheck.
func (w *worker) noteResult(c *call, closeCalled bool) {
	switch {
	case c.side == in && !c.ok:
		w.pushes = append(w.pushes, refused)
	case c.side == in && closeCalled:
		w.pushes = append(w.pushes, acceptedLate)
	case c.side == in:
		w.pushes = append(w.pushes, accepted)
	case c.ok:
		w.got = append(w.got, c.value)
	}
	if c.ok {
		w.succeeded[c.side].Add(1)
	}
}

// maybeCancelAnother sometimes cancels the call that another worker is in.
func (w *worker) maybeCancelAnother() {
	if w.Rand.OneIn(4) {
		other := w.round.workers[w.Rand.Intn(len(w.round.workers))]
		if cancel := other.cancel.Load(); cancel != nil && other != w {
			(*cancel)()
		}
	}
}

// judgeRefusal judges a Try call that said full or empty. Unless the plan rules out any refusal, it goes
// by the counts. The other side had at least before successes when the call began. The call's own side
// can have had at most those counted now, and one for each other worker that may be in a call. If that
// still leaves a slot or an item, the refusal is wrong.
func (w *worker) judgeRefusal(c *call, before int) {
	r, s := w.round, c.side
	truth := [...]string{in: "there was certainly room", out: "there was certainly an item"}[s]
	if !w.mustSucceed[s] {
		if !r.readsCounts || r.p.SpuriousFail || w.ID == auxID {
			return
		}
		sameSide := r.successes(s)
		for _, other := range r.workers[1:] {
			if other != w && slices.Contains(other.sides, s) {
				sameSide++
			}
		}
		// Once the round is stopping, the auxiliary worker may be in a call on this side too.
		if !r.canProceed(s, (sameSide-before)*s.delta()) || r.Stop.Load() {
			return
		}
	}
	v := refusal(c, truth)
	if !w.alone {
		v.Advice = spuriousAdvice
	}
	w.Fail(v)
}
