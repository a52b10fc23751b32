package engine

import (
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/script"
)

// Among thousands of tries, some fail only because a thread was held up or a collection came just
// then. A script that fails once in a blue moon is no use to anyone, however short.

// chancy reports whether a script has a step whose result depends on the scheduler.
func (s *shrinker) chancy(c script.Script) bool {
	return s.has(c, (*Verb).chancy)
}

// confirmed reports whether a script that has just failed does so again, three times over. A hang
// is too slow for that, and concludeSlow confirms it in the end.
func (s *shrinker) confirmed(c script.Script) bool {
	for i := 0; i < 3 && s.rule != RuleHang; i++ {
		if _, ok := s.fails(Job{Script: c}, max(s.retries/2, 1)); !ok {
			return false
		}
	}
	return true
}

// sure reports whether a script without a race fails every time.
func (s *shrinker) sure(r Result) bool {
	if s.costly(r.Script) {
		return false
	}
	for range replays {
		if s.spent() {
			return false
		}
		if _, ok := s.fails(Job{Script: r.Script}, 1); !ok {
			return false
		}
	}
	return true
}

func (f *Failure) seldom() bool { return 2*f.Replayed <= f.Replays }
func (f *Failure) mostly() bool { return 4*f.Replayed >= 3*f.Replays && f.Replayed > 0 }

// steady shrinks again where luck had a hand in f, which came of first: the failure was taken for
// one that comes and goes, or f's script seldom shows it. It returns f unless it does better.
func (s *shrinker) steady(f *Failure, first Result, budget time.Duration) *Failure {
	if s.retries == 1 && !f.seldom() || s.fresh || s.rule == RuleCrash || s.endsInRace(f.Script) {
		return f
	}
	if s.retries == 1 && time.Until(s.deadline) < budget/2 { // the time went on a false trail
		s.deadline = time.Now().Add(budget / 2)
	}
	before := *s
	if !s.findSure(first, f.seldom()) {
		return f
	}
	s.retries, s.wary, s.raised, s.tried = 1, true, false, nil
	s.shrink()
	if g := s.measure(); g.mostly() && (f.seldom() || len(g.Script.Steps) <= len(f.Script.Steps)) {
		return g
	}
	*s = before
	return f
}

// findSure makes the best script one that fails every time, if it can: the best so far, the first,
// or with sample set a new one.
func (s *shrinker) findSure(first Result, sample bool) bool {
	known := []Result{s.best, first}
	if i := slices.IndexFunc(known, s.sure); i >= 0 {
		s.best = known[i]
		return true
	}
	for until := s.work + exploreWork; sample && s.work < until && !s.spent(); s.work++ {
		if r, ok := s.sampleShort(shortScript); ok && s.sure(r) {
			s.best = r
			return true
		}
	}
	return false
}
