package queues

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

// A round is some goroutines calling the queue at once, with nothing to keep them in step.
//
// It ends when either side has no worker left. Each of the others then leaves after the call in hand,
// and counts tell whether that call should return by itself. Only one that is right to wait is
// helped out, so a lost wake-up is never covered by the ending.
type round struct {
	*queueMachine
	queue Queue // a copy, for workers that outlive their instance

	// workers[0] is the usher, who fills the queue beforehand, helps waiters out, and empties it.
	workers []*worker
	base    uint64 // the least value
	preload int
	jitter  int   // the longest pause between calls, in turns of a loop
	brief   bool  // short enough for porcupine
	record  bool  // keep every call
	watch   bool  // read the other workers' counts around each call
	ambush  bool  // it needs no second core, and ends with its first worker
	heckle  bool  // workers cancel each other's calls
	duel    *duel // nil in any other round

	exits   chan *worker
	live    []*worker
	culprit uint64 // the value that broke a rule, for the picture
	stuckAt int64  // or the end of the call that did

	clock    atomic.Int64
	_        cacheLine
	napping  atomic.Bool // in an ambush, the second thread has started
	stop     atomic.Bool
	failed   atomic.Bool
	closing  atomic.Bool // Close has been called
	shutDown atomic.Bool // and has returned
}

type cacheLine [64]byte

func (r *round) play() *machine.Violation {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	r.exits = make(chan *worker, len(r.workers))
	v := r.phases(ctx)
	if r.closed = r.closing.Load(); v == nil {
		return nil
	}
	r.failed.Store(true)
	r.draw()
	cancel()
	for _, w := range r.live {
		r.dislodge(w.sides[0])
	}
	awaitBriefly(r.exits, len(r.live))
	return v
}

func (r *round) phases(ctx context.Context) *machine.Violation {
	if v := r.alone(ctx, in, r.preload); v != nil {
		return v
	}
	if v := r.race(ctx); v != nil {
		return v
	}
	books := r.ledger()
	if v := books.enter(r.workers); v != nil {
		return v
	}
	r.closed = r.closing.Load()
	if v := r.drain(ctx, books); v != nil {
		return v
	}
	if v := r.checkHistory(); v != nil {
		return v
	}
	r.env.Count(counterPushed, r.total(in))
	r.env.Count(counterRaced, r.total(in))
	return r.validate()
}

// drain pops what is left, and makes sure that it is what should be.
func (r *round) drain(ctx context.Context, books *ledger) *machine.Violation {
	left := r.held()
	if left > r.holds {
		return queuedef.RuleOverfull.Broke("the queue has accepted %s more than it has given, and holds %d", items(left), r.holds)
	}
	lenBroke := r.checkLen(left)
	usher := r.workers[0]
	usher.got = usher.got[:0]
	if v := r.alone(ctx, out, left); v != nil {
		return v
	}
	if r.queue.canTry(out) && !r.closed {
		usher.sure[out] = false
		usher.attempt(ctx, out, false)
	}
	if v := books.close(usher); v != nil {
		return v
	}
	return lenBroke
}

// alone has the usher move n items while nobody else is there.
func (r *round) alone(ctx context.Context, s side, n int) *machine.Violation {
	if n <= 0 {
		return nil
	}
	w := r.usher(s, n)
	w.alone, w.sure[s] = true, s == in // the ledger has more to say about a pop that fails
	r.start(ctx, w)
	return r.awaitExit(false)
}

func (r *round) usher(s side, n int) *worker {
	w := r.workers[0]
	w.sides, w.quota, w.sure, w.alone, w.persistent = []side{s}, n, [2]bool{}, false, false
	return w
}

func (r *round) start(ctx context.Context, w *worker) {
	r.live = append(r.live, w)
	go func() {
		defer func() { r.exits <- w }()
		run.Catch(&w.broke, true, func() { w.run(ctx) })
	}()
}

// race runs the workers until all have left.
func (r *round) race(ctx context.Context) *machine.Violation {
	workerCtx, release := context.WithCancel(ctx)
	defer release()
	r.gate.Reset()
	for _, w := range r.workers[1:] {
		r.start(workerCtx, w)
	}
	for len(r.live) > 0 {
		if s, stranded := r.stranded(); stranded && !r.p.NoCancel {
			release()
		} else if stranded && r.queue.canBlock(s) {
			w := r.usher(s.other(), 1)
			w.persistent = true
			r.start(ctx, w)
		}
		if v := r.awaitExit(workerCtx.Err() != nil); v != nil {
			return v
		}
	}
	return nil
}

// stranded stops the round if only one side is left, and reports whether that side is right to wait.
// The usher never is: it is sent for an item or a slot that is certainly there.
func (r *round) stranded() (side, bool) {
	s := r.live[0].sides[0]
	if slices.ContainsFunc(r.live, func(w *worker) bool { return w.lane == 0 || slices.Contains(w.sides, s.other()) }) {
		return s, false
	}
	// In this order: a worker whose call is not counted yet will see that it is to stop.
	r.stop.Store(true)
	return s, !r.closing.Load() && !r.admits(s, r.held())
}

// awaitExit waits for a worker to leave, at a time when at least one has no reason to stay for good.
func (r *round) awaitExit(cancelled bool) *machine.Violation {
	w, end := await(r.queueMachine, r.exits, func() int64 { return int64(r.total(in) + r.total(out)) })
	if end == arrived {
		r.live = slices.DeleteFunc(r.live, func(other *worker) bool { return other == w })
		return w.broke
	}
	var lanes []int
	for _, w := range r.live {
		lanes = append(lanes, w.lane)
	}
	switch {
	case cancelled:
		return end.judge(queuedef.RuleCancel.Broke("the goroutines %v still wait after their contexts have ended", lanes))
	case r.shutDown.Load():
		return end.judge(queuedef.RuleWakeup.Broke("the goroutines %v still wait after Close", lanes).Under("CloseDrains"))
	}
	return end.judge(queuedef.RuleWakeup.Broke("the goroutines %v are stuck while the queue should hold %s: a wake-up, an item or a slot was lost", lanes, r.load(r.held())))
}

// total returns how many calls on one side are known to have succeeded.
func (r *round) total(s side) (n int) {
	for _, w := range r.workers {
		n += int(w.passed[s].Load())
	}
	return n
}

func (r *round) held() int { return r.total(in) - r.total(out) }
