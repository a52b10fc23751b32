package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/allocheck/allocheck/internal/script"
)

// A Finding is a run that broke a rule, as it was found.
type Finding struct {
	Result
	Passed *Job // if known, a job that passed earlier in the same process
}

// A Failure is a finding made ready to read.
type Failure struct {
	Violation
	Script     script.Script
	Picture    Picture
	ShrunkFrom int // steps as found

	// The script broke the rule again in Replayed of Replays tries.
	Replays, Replayed int
	// Lingers is set if the target keeps state from one instance to the next, so that the script
	// may not fail in a new process.
	Lingers bool
}

func newFailure(r *Result, shrunkFrom int) *Failure {
	return &Failure{Violation: *r.Violation, Script: r.Script, Picture: r.Picture, ShrunkFrom: shrunkFrom}
}

const (
	replays     = 20  // of the final script, to say how reliable it is
	mostRetries = 100 // of one script, for a failure that comes and goes
	// Every try that hangs leaves a goroutine behind, which may be spinning.
	mostHangs       = 8
	hangShrinkLimit = 200 * time.Millisecond
)

// Conclude shrinks a finding, records its picture, and measures how reliably its script fails.
func Conclude(ctx context.Context, t Target, c Config, found Finding) (*Failure, error) {
	asFound := newFailure(&found.Result, len(found.Script.Steps))
	spec, err := Prepare(t, c)
	if err != nil {
		return asFound, err
	}
	x, err := c.executor(t)
	if err != nil {
		return asFound, err
	}
	budget := cmp.Or(c.ShrinkBudget, DefaultShrinkBudget)
	s := &shrinker{
		ctx: ctx, executor: x, spec: spec, rand: NewRand(c.Seed, 1<<63), rule: found.Violation.Rule,
		best: found.Result, deadline: time.Now().Add(budget), retries: 1,
	}
	var f *Failure
	if s.rule == RuleHang {
		f = s.concludeHang(&found, c)
	} else {
		f = s.conclude(&found, budget)
	}
	f.ShrunkFrom = asFound.ShrunkFrom
	if f.Stack == "" {
		f.Stack = asFound.Stack
	}
	return f, x.Close()
}

func (s *shrinker) conclude(found *Finding, budget time.Duration) *Failure {
	s.calibrate()
	s.shrink()
	f := s.measure()
	if !s.executor.Restart() {
		f.Lingers = s.lingers(found)
		return f
	}
	// The tries shared a process, and may have leant on what earlier ones left there.
	s.fresh = true
	if _, ok := s.fails(Job{Script: f.Script}, max(s.retries, 3)); ok {
		return f
	}
	if _, ok := s.fails(Job{Script: found.Script}, max(s.retries, 3)); !ok {
		f.Lingers = f.Replayed == f.Replays || s.lingers(found)
		return f
	}
	s.best, s.deadline, s.tried = found.Result, time.Now().Add(budget), nil
	s.shrink()
	return s.measure()
}

// calibrate finds how many tries it takes to see the failure again.
func (s *shrinker) calibrate() {
	tries, failed := 0, 0
	for ; tries < mostRetries && failed < 3 && !s.spent(); tries++ {
		if _, ok := s.fails(Job{Script: s.best.Script}, 1); ok {
			failed++
		}
	}
	if failed < tries {
		s.retries = min(3*tries/max(failed, 1), mostRetries)
	}
}

// measure replays the best script, for its picture and its reliability.
func (s *shrinker) measure() *Failure {
	job := Job{Script: s.best.Script.Renumbered(), Explain: true}
	f := newFailure(&s.best, 0)
	tries, failed := 0, 0
	for start := time.Now(); s.ctx.Err() == nil; {
		r, ok := s.fails(job, 1)
		if tries++; ok {
			if failed++; failed == 1 {
				f = newFailure(&r, 0)
			}
			job.Explain = false
		}
		if tries >= max(replays, s.retries) || tries >= 3 && time.Since(start) > time.Second {
			break
		}
	}
	f.Replays, f.Replayed = tries, failed
	return f
}

// lingers reports whether steps that passed before the failure now fail every time.
func (s *shrinker) lingers(found *Finding) bool {
	s.fresh = false
	alwaysFails := func(job Job, before int) bool {
		for range 3 {
			r, err := s.executor.Execute(s.ctx, job)
			if err != nil || r.Violation == nil || len(r.Script.Steps) >= before {
				return false
			}
		}
		return true
	}
	if s.ctx.Err() != nil || s.costly(found.Script) {
		return false
	}
	if found.Passed != nil && alwaysFails(*found.Passed, script.MaxSteps) {
		return true
	}
	// A replay checks contents more closely than the search did, so it may see damage sooner.
	return s.rule != RuleContent && s.rule != RuleZeroed && alwaysFails(Job{Script: found.Script}, len(found.Script.Steps))
}

// concludeHang shrinks with a short timeout, then confirms the result with the full one.
func (s *shrinker) concludeHang(found *Finding, c Config) *Failure {
	s.timeout = min(c.stepTimeout(), hangShrinkLimit)
	if c.Spawn == nil {
		s.successesLeft = mostHangs
	}
	s.shrink()
	f := newFailure(&found.Result, 0)
	if s.ctx.Err() != nil || s.best.Script.Equal(found.Script) {
		return f
	}
	s.timeout = 0
	if r, ok := s.fails(Job{Script: s.best.Script.Renumbered(), Explain: true}, 1); ok {
		f = newFailure(&r, 0)
		f.Replays, f.Replayed = 1, 1
	}
	return f
}
