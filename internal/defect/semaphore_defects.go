package defect

import (
	"cmp"
	"context"
	"math"

	"github.com/allocheck/allocheck/props"
)

// The ways in which a semaphore is described.
var (
	fairSemaphore      = props.SemaphorePromises{Fair: true}
	unfairSemaphore    = props.SemaphorePromises{}
	anyAmountSemaphore = props.SemaphorePromises{MaxWeight: math.MaxInt64}
)

// semaphoreWith returns the semaphore with the method that D replaces.
func semaphoreWith[D interface {
	~struct{ *semaphore }
	semaphoreMethods
}](p props.SemaphorePromises) described {
	return describeSemaphore(p, func(capacity int64) (props.Semaphore, error) {
		s := &semaphore{fair: p.Fair, capacity: capacity}
		s.self = D{s}
		return s.describe(), nil
	})
}

type soundSemaphore struct{ *semaphore }

// FairSemaphore is the name of a base that has every step of a semaphore.
const FairSemaphore = "fair semaphore"

func init() {
	register(semaphoreWith[soundSemaphore](fairSemaphore).base(FairSemaphore),
		semaphoreWith[leavesQuietly](fairSemaphore).defect("semaphore-cancel-wakes-nobody", 4, "the first waiter gives up, and the one behind it is not looked at", props.RuleWakeup),
		semaphoreWith[passesTheLine](fairSemaphore).defect("semaphore-barges", 3, "a new call takes what is free, though others wait", props.RuleOrder),
		semaphoreWith[servesJustOne](fairSemaphore).defect("semaphore-serves-one", 4, "a Release serves one waiter, however much it frees", props.RuleWakeup),
		semaphoreWith[keepsAmountWhenCancelled](fairSemaphore).defect("semaphore-cancel-keeps-amount", 2, "Acquire looks at its context after it has taken the amount", props.RuleFull, props.RuleWakeup),
		semaphoreWith[keepsLateAmount](fairSemaphore).defect("semaphore-cancel-keeps-grant", 5, "a waiter that is served and cancelled at once keeps its amount", props.RuleFull, props.RuleWakeup),
		semaphoreWith[waitsWithoutContext](fairSemaphore).defect("semaphore-ignores-cancel", 3, "a waiter looks at its context only before it sleeps", props.RuleCancel),
	)
	register(semaphoreWith[soundSemaphore](unfairSemaphore).base("semaphore"),
		semaphoreWith[lastUnitKept](unfairSemaphore).defect("semaphore-off-by-one", 1, "an amount must be less than what is free", props.RuleFull, props.RuleWakeup),
		semaphoreWith[givesBackUnserved](unfairSemaphore).defect("semaphore-cancel-releases", 3, "a waiter that gives up gives back an amount that it never had", props.RuleOverfull),
		semaphoreWith[unlocksAfterCheck](unfairSemaphore).racy("semaphore-check-then-take", "the lock is let go between the check and the taking", props.RuleOverfull, props.RuleLinearizable),
	)
	register(semaphoreWith[soundSemaphore](anyAmountSemaphore).base("semaphore of any amount"),
		semaphoreWith[sumOverflows](anyAmountSemaphore).defect("semaphore-sum-overflows", 2, "what is held plus the amount wraps, and passes the check", props.RuleOverfull),
	)
}

type leavesQuietly struct{ *semaphore }

func (s leavesQuietly) giveUp(t *ticket) {
	if !s.leave(t) {
		s.release(t.n)
	}
}

type passesTheLine struct{ *semaphore }

func (s passesTheLine) tryAcquire(n int64) bool {
	ok := s.fits(n)
	if ok {
		s.held += n
	}
	return ok
}

type servesJustOne struct{ *semaphore }

func (s servesJustOne) serve() { s.serveOne() }

type keepsAmountWhenCancelled struct{ *semaphore }

func (s keepsAmountWhenCancelled) acquire(ctx context.Context, n int64) error {
	return cmp.Or(s.semaphore.acquire(ctx, n), ctx.Err())
}

type keepsLateAmount struct{ *semaphore }

func (s keepsLateAmount) giveUp(t *ticket) {
	s.leave(t)
	s.serve()
}

type waitsWithoutContext struct{ *semaphore }

func (s waitsWithoutContext) acquire(ctx context.Context, n int64) error {
	if err := ctx.Err(); err != nil || s.tryAcquire(n) {
		return err
	}
	return s.wait(ctx, nil, n)
}

type lastUnitKept struct{ *semaphore }

func (s lastUnitKept) fits(n int64) bool { return s.semaphore.fits(n + 1) }

type givesBackUnserved struct{ *semaphore }

func (s givesBackUnserved) giveUp(t *ticket) {
	s.leave(t)
	s.release(t.n)
}

type unlocksAfterCheck struct{ *semaphore }

func (s unlocksAfterCheck) tryAcquire(n int64) bool {
	if !s.fits(n) {
		return false
	}
	s.mu.Unlock()
	s.mu.Lock()
	s.held += n
	return true
}

type sumOverflows struct{ *semaphore }

func (s sumOverflows) fits(n int64) bool { return s.held+n <= s.capacity }
