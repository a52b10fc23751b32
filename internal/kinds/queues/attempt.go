package queues

import (
	"context"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
)

// attempt makes one call, judges what can be judged at once, and reports whether it succeeded.
func (w *worker) attempt(ctx context.Context, s side, blocking bool) bool {
	r, c := w.round, call{side: s, blocking: blocking}
	if s == in {
		c.value = r.base + uint64(len(w.fates)*len(r.workers)+w.lane)
	}
	if w.pause(); r.heckle && w.lane > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		w.cancel.Store(&cancel)
		w.heckle()
		defer w.heckle()
	}
	before, wasClosed := 0, r.shutDown.Load()
	if r.watch {
		before = r.total(s.other())
	}
	w.log.begin(r, &c)
	given := ctx
	if r.duel != nil && w.lane == 1 {
		given = r.duel.ready(ctx)
	}
	r.queue.perform(given, &c)
	w.log.end(r, &c)

	closing := r.closing.Load()
	w.book(&c, closing)
	switch {
	case c.ok && s == in && wasClosed:
		w.fail(queuedef.RuleClosed.Broke("%s succeeded after Close", c.request()).Under("CloseDrains"))
	case c.ok, blocking && ctx.Err() != nil:
	case closing:
		w.toldClosed = w.toldClosed || s == out && blocking
	case c.err != nil:
		w.fail(unexpected(c.request(), &c))
	default:
		w.judgeRefusal(&c, before)
	}
	return c.ok
}

func (w *worker) book(c *call, closing bool) {
	switch {
	case c.side == in && !c.ok:
		w.fates = append(w.fates, refused)
	case c.side == in && closing:
		w.fates = append(w.fates, acceptedLate)
	case c.side == in:
		w.fates = append(w.fates, accepted)
	case c.ok:
		w.got = append(w.got, c.value)
	}
	if c.ok {
		w.passed[c.side].Add(1)
	}
}

// heckle sometimes cancels the call that another worker is in.
func (w *worker) heckle() {
	if w.dice.OneIn(4) {
		other := w.round.workers[w.dice.Intn(len(w.round.workers))]
		if cancel := other.cancel.Load(); cancel != nil && other != w {
			(*cancel)()
		}
	}
}

// judgeRefusal judges a Try call that said no. The other side had made at least before calls when
// it began, and its own side can have made at most those counted now and one more for each worker.
func (w *worker) judgeRefusal(c *call, before int) {
	r, s := w.round, c.side
	truth := [...]string{in: "there was certainly room", out: "there was certainly an item"}[s]
	if !w.sure[s] {
		if !r.watch || r.p.SpuriousFail || w.lane == 0 {
			return
		}
		rivals := r.total(s)
		for _, other := range r.workers[1:] {
			if other != w && slices.Contains(other.sides, s) {
				rivals++
			}
		}
		// Once the round is stopping, the usher may be a rival too.
		if !r.admits(s, (rivals-before)*s.gain()) || r.stop.Load() {
			return
		}
	}
	v := refusal(c, truth)
	if !w.alone {
		v.Advice = spuriousAdvice
	}
	w.fail(v)
}

// fail blames the worker's last call.
func (w *worker) fail(v *machine.Violation) {
	w.log.blameLast()
	v.Message = fmt.Sprintf("in goroutine %d, %s", w.lane, v.Message)
	panic(v)
}
