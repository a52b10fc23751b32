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
	replays           = 20  // of the final script, to say how reliable it is
	mostRetries       = 100 // of one script, for a failure that comes and goes
	raceRetries       = 10  // until it is known how often a race goes wrong
	crashExploreLimit = 500 * time.Millisecond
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
	if s.rule == RuleHang || found.OutOfMemory {
		f = s.concludeSlow(&found, c)
	} else {
		f = s.conclude(&found, budget)
	}
	f.ShrunkFrom = len(found.Script.Steps)
	if f.Stack == "" {
		f.Stack = asFound.Stack
	}
	if len(f.Picture.Notes) == 0 && f.Replayed > 0 && (s.rule == RuleHang || s.rule == RuleCrash) {
		f.Picture = s.pictureBefore(f.Script)
	}
	return f, x.Close()
}

func (s *shrinker) conclude(found *Finding, budget time.Duration) *Failure {
	// Where tries are dear, the first success had better be a great one.
	if s.fresh = found.History != nil; s.fresh || s.rule == RuleCrash {
		if s.endsInRace(found.Script) {
			s.retries = raceRetries
		}
		s.keepLast()
	}
	if s.best.Script.Equal(found.Script) {
		s.recall(found)
	}
	first := s.best
	// What cannot be seen again cannot be shrunk.
	if tries, failed := s.calibrate(3); tries < mostRetries || failed > 0 || s.raceAlone() {
		s.shrinkCalibrated()
	}
	f := s.steady(s.measure(), first, budget)
	if s.fresh || f.Replayed == 0 && f.Script.Equal(found.Script) {
		return f
	}
	if !s.executor.Restart() {
		// A script that fails only sometimes is reported as that, and would fool lingers.
		f.Lingers = f.Replayed == f.Replays && s.lingers(found)
		return f
	}
	// The tries shared a process, and may have leant on what earlier ones left there.
	s.fresh = true
	if _, ok := s.fails(Job{Script: f.Script}, max(s.retries, 3)); ok || s.ctx.Err() != nil {
		return f
	}
	if _, ok := s.fails(Job{Script: found.Script}, max(s.retries, 3)); !ok {
		f.Lingers = f.Replayed == f.Replays
		return f
	}
	s.best, s.deadline, s.tried = found.Result, time.Now().Add(budget), nil
	s.shrink()
	return s.measure()
}

func (s *shrinker) shrinkCalibrated() {
	if s.retries > 1 {
		s.tried = nil
		s.keepLast()
	}
	if s.rule == RuleCrash {
		// Each success may cost a process, so what follows the systematic passes is kept short.
		if s.settle(); time.Until(s.deadline) > crashExploreLimit {
			s.deadline = time.Now().Add(crashExploreLimit)
		}
	}
	s.shrink()
}

func (s *shrinker) endsInRace(c script.Script) bool {
	c.Steps = c.Steps[max(len(c.Steps)-1, 0):]
	return s.costly(c)
}

// recall is for a target whose runs share one instance. If the run that failed needs those before
// it, they all become the finding. A race is more likely to need luck than a past.
func (s *shrinker) recall(found *Finding) {
	if found.History == nil || len(found.History.Steps) == len(found.Script.Steps) || s.endsInRace(found.Script) {
		return
	}
	if _, ok := s.fails(Job{Script: found.Script}, 2); ok {
		return
	}
	if r, ok := s.fails(Job{Script: *found.History}, 1); ok {
		found.Result, s.best = r, r
	}
}

// calibrate finds how many tries it takes to see the failure again, from enough sightings of it.
func (s *shrinker) calibrate(enough int) (tries, failed int) {
	stop := time.Now().Add(time.Until(s.deadline) / 3)
	for ; tries < mostRetries && failed < enough && !s.spent() && time.Now().Before(stop); tries++ {
		if _, ok := s.fails(Job{Script: s.best.Script}, 1); ok {
			failed++
		}
	}
	if failed < tries {
		s.retries = min(3*tries/max(failed, 1), mostRetries)
	}
	return tries, failed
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
	// Chance alone would not have it fail in the same run each time.
	alwaysFails := func(job Job, before int) bool {
		var runs int64
		for try := range 4 {
			r, err := s.executor.Execute(s.ctx, job)
			if err != nil || r.Violation == nil || len(r.Script.Steps) >= before || try > 1 && r.Tally.Runs != runs {
				return false
			}
			runs = r.Tally.Runs
		}
		return true
	}
	if s.ctx.Err() != nil || s.chancy(found.Script) {
		return false
	}
	if found.Passed != nil && alwaysFails(*found.Passed, script.MaxSteps) {
		return true
	}
	// A replay checks contents more closely than the search did, so it may see damage sooner.
	return s.rule != RuleContent && s.rule != RuleZeroed && alwaysFails(Job{Script: found.Script}, len(found.Script.Steps))
}

// pictureBefore draws a script up to its last step, for a failure that leaves no picture.
func (s *shrinker) pictureBefore(c script.Script) Picture {
	last := len(c.Steps) - 1
	if last < 1 || s.ctx.Err() != nil {
		return Picture{}
	}
	c.Steps = c.Steps[:last]
	r, err := s.executor.Execute(s.ctx, Job{Script: c, Explain: true, Timeout: hangShrinkLimit})
	if err != nil || r.Given != last {
		return Picture{}
	}
	// What comes after the given steps is their winding down, which the failure never got to.
	p := Picture{Size: r.Picture.Size, Notes: r.Picture.Notes[:min(last, len(r.Picture.Notes))]}
	for _, span := range r.Picture.Spans {
		if span.To >= last {
			span.To = -1
		}
		if span.From < last {
			p.Spans = append(p.Spans, span)
		}
	}
	return p
}
