package search

import (
	"cmp"
	"context"
	"time"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/shrink"
)

// Reduce shrinks a finding, records its picture, and measures how reliably its script fails. Even
// with an error, there is a failure, unless it was found under a scheduler.
func Reduce(ctx context.Context, t machine.Target, c Config, found Finding) (*Failure, error) {
	if c.Interleave != nil {
		return reduceSchedule(ctx, t, c, found.Result)
	}
	f, err := reduceFinding(ctx, t, c, found)
	return f.WithCode(t), err
}

func reduceFinding(ctx context.Context, t machine.Target, c Config, found Finding) (*Failure, error) {
	asFound := newFailure(&found.Result)
	if asFound.EndedTest == machine.TestFailed && c.Spawn == nil {
		asFound.Advice = "It is not shrunk, since each try would print the test's message again. Return an error or panic in place of t.Fatal."
		return asFound, nil
	}
	if c.Found != nil {
		c.Found(asFound)
	}
	spec, err := Prepare(t, c)
	if err != nil {
		return asFound, err
	}
	x, err := c.executor(t)
	if err != nil {
		return asFound, err
	}
	r := &reducer{
		repro: reproducer{ctx: ctx, executor: x, rule: asFound.Rule, tries: 1, newProcess: found.History != nil},
		rand:  rng.New(c.Seed, 1<<63), budget: cmp.Or(c.ShrinkBudget, DefaultShrinkBudget), best: found.Result,
		endsChild: asFound.Rule == machine.RuleCrash || asFound.EndedTest == machine.TestFailed,
	}
	r.deadline = time.Now().Add(r.budget)
	r.repro.checkTime = min(max(r.budget/5, leastCheckTime), time.Second)
	r.shrinker = shrink.Shrinker{Bounds: spec.Params, Stop: r.outOfTime, Fails: r.predicate}
	r.repro.outOfTime = r.outOfTime
	var f *Failure
	if asFound.Rule == machine.RuleHang || found.OutOfMemory {
		f = r.reduceSlow(&found, c)
	} else {
		f = r.reduce(&found)
	}
	f.ShrunkFrom, f.Stack = found.Script.Length(), cmp.Or(f.Stack, asFound.Stack)
	if len(f.Picture.Notes) == 0 && f.Replayed > 0 && (f.Rule == machine.RuleHang || f.Rule == machine.RuleCrash) {
		f.Picture = r.repro.pictureBefore(f.Script)
	}
	return f, x.Close()
}

// A reducer spends the budget for one finding. It chooses which passes the shrinker runs, and gives
// it the reproducer's verdict as its predicate.
type reducer struct {
	repro    reproducer
	shrinker shrink.Shrinker
	rand     rng.Rand
	budget   time.Duration
	deadline time.Time
	best     run.Result
	// endsChild is set if a try that fails leaves its process unfit for the next.
	endsChild bool
}

// outOfTime leaves the end of the budget to the replays that measure the result.
func (r *reducer) outOfTime() bool {
	return r.repro.exhausted() || time.Until(r.deadline) < min(r.repro.checkTime, replays*r.repro.quickest)
}

func caseOf(r *run.Result) shrink.Case { return shrink.Case{Script: r.Script, Given: r.Given} }

func simpler(a, b *run.Result) bool { return shrink.Compare(caseOf(a), caseOf(b)) < 0 }

// try runs a job, and makes its result the best if it fails, is simpler, and was no luck.
func (r *reducer) try(job Job) bool {
	if r.outOfTime() {
		return false
	}
	r.repro.limits.LongStep.Time = max(time.Until(r.deadline), 1)
	defer func() { r.repro.limits.LongStep.Time = 0 }()
	result, ok := r.repro.fails(job, r.repro.tries)
	if !ok || !simpler(&result, &r.best) || r.repro.mayBeLuck(result.Script) && !r.repro.confirms(result.Script) {
		return false
	}
	r.best = result
	return true
}

// predicate is the shrinker's. It keeps r.best at the shrinker's best, with the rest of its result.
func (r *reducer) predicate(s script.Script) (shrink.Case, bool) {
	ok := r.try(Job{Script: s})
	return caseOf(&r.best), ok
}

func (r *reducer) apply(passes ...shrink.Pass) { r.shrinker.Apply(caseOf(&r.best), passes...) }
func (r *reducer) minimise()                   { r.shrinker.Minimise(caseOf(&r.best)) }

// calibrate is the reproducer's, on the best script and within a third of the time that is left.
func (r *reducer) calibrate(enough int) (runs, failed int) {
	stop := time.Now().Add(time.Until(r.deadline) / 3)
	return r.repro.calibrate(r.best.Script, enough, func() bool { return r.outOfTime() || !time.Now().Before(stop) })
}

const (
	// raceTries stands in for reproducer.tries until it is known how often a race fails.
	raceTries = 10
	// Each try that crashes costs a process, so after the passes a crash gets only this long.
	crashExploreLimit = 500 * time.Millisecond
)

// reduce is for any failure that is quick to show.
func (r *reducer) reduce(found *Finding) *Failure {
	if r.outOfTime() {
		r.includeEarlierRuns(found)
		return r.repro.measure(&r.best)
	}
	// Where each failing try needs a new process, start with the last few steps alone.
	if r.repro.newProcess || r.endsChild {
		if r.repro.endsInRace(found.Script) {
			r.repro.tries = raceTries
		}
		r.apply(shrink.KeepLast)
	}
	if r.best.Script.Equal(found.Script) {
		r.includeEarlierRuns(found)
	}
	r.avoidRace()
	r.shrinkLongStep()
	r.nameOffsets()
	r.dropRefused()
	first := r.best
	// A script that never fails again gives the predicate nothing to go by.
	if runs, failed := r.calibrate(3); failed < runs && r.addRareSteps() || runs < mostTries || failed > 0 || r.keepRaceAlone() {
		r.shrinkCalibrated()
	}
	f := r.preferReliable(r.repro.measure(&r.best), first)
	if r.repro.newProcess || f.Replayed == 0 && f.Script.Equal(found.Script) {
		return f
	}
	return r.checkSharedState(f, found)
}

func (r *reducer) shrinkCalibrated() {
	if r.repro.tries > 1 {
		r.shrinker.Forget()
		r.apply(shrink.KeepLast)
	}
	if r.endsChild {
		if r.minimise(); time.Until(r.deadline) > crashExploreLimit {
			r.deadline = time.Now().Add(crashExploreLimit)
		}
	}
	r.shrink()
}

// dropRefused tries a long script without the steps that were refused. The passes cannot tell those from
// the steps that fill the target.
func (r *reducer) dropRefused() {
	s := r.best.Script
	if len(s.Steps) <= shrink.LongScript || s.HasLoop() || r.endsChild || r.repro.newProcess {
		return
	}
	seen, ok := r.repro.fails(Job{Script: s, Explain: true}, 1)
	if !ok {
		return
	}
	s.Steps = nil
	for i, step := range seen.Script.Steps {
		if i >= min(len(seen.Picture.Outcomes), len(seen.Script.Steps)-1) || seen.Picture.Outcomes[i] != machine.Refused {
			s.Steps = append(s.Steps, step)
		}
	}
	r.try(Job{Script: s})
}

// shrink runs the passes until none helps. Where tries are quick and sure, it also searches at random.
func (r *reducer) shrink() {
	p := &r.repro
	if p.rule != machine.RuleHang && (p.tries > 4 || p.hasRace(r.best.Script)) && !r.keepRaceAlone() {
		r.raiseEffort()
	}
	r.minimise()
	for p.rule != machine.RuleHang && r.canExplore() && r.explore() {
		continue
	}
}

// includeEarlierRuns is for a target whose runs share one instance. If the run that failed needs
// those before it, they all become the finding. A race more likely needs luck than earlier runs.
func (r *reducer) includeEarlierRuns(found *Finding) {
	if found.History == nil || len(found.History.Steps) == len(found.Script.Steps) ||
		r.repro.endsInRace(found.Script) || r.repro.failsAgain(found.Script, 2) {
		return
	}
	if result, ok := r.repro.fails(Job{Script: *found.History}, 1); ok {
		found.Result, r.best = result, result
	}
}

// checkSharedState follows tries that shared a process, and so may have depended on what earlier
// ones left there. Where it can, it shrinks again without that; otherwise it says so in f.
func (r *reducer) checkSharedState(f *Failure, found *Finding) *Failure {
	p := &r.repro
	// A script that fails only sometimes is reported as that, and would pass for one that shares state.
	always := f.Replayed == f.Replays
	if !p.executor.Restart() {
		f.SharedState = always && p.sharesState(found)
		return f
	}
	p.newProcess = true
	if p.failsAgain(f.Script, max(p.tries, 3)) || p.ctx.Err() != nil {
		return f
	}
	if !p.failsAgain(found.Script, max(p.tries, 3)) {
		f.SharedState = always
		return f
	}
	r.best, r.deadline = found.Result, time.Now().Add(r.budget)
	r.shrinker.Forget()
	r.shrink()
	return p.measure(&r.best)
}
