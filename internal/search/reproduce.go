package search

import (
	"context"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// A reproducer decides whether a script still breaks one rule, where that may come and go. It knows
// nothing of shrinking.
type reproducer struct {
	ctx      context.Context
	executor Executor
	rule     machine.Rule

	limits     Limits // of every run
	tries      int    // how often a script is run before it counts as passing
	newProcess bool   // every run gets one
	confirmAll bool   // even a failure that seems deterministic needs confirming

	outOfTime func() bool   // for shrinking: a script then gets no second try
	checkTime time.Duration // for each check of the result, once shrinking has ended
	quickest  time.Duration // of any run so far, which is about what an instance costs

	maxHangs, hangs int            // with maxHangs set, it is exhausted after that many runs have hung
	verbs           []machine.Verb // nil until an instance has been asked for them
	work            int64          // steps made, and a few more for each run
}

const (
	// workPerStep is about what an everyday step costs, in the units of machine.Env.AddWork.
	workPerStep = 512
	// mostTries is the most runs of one script, for a failure that comes and goes.
	mostTries = 100
	// Every run that hangs in this process leaves a goroutine behind, which may be spinning.
	mostHangs = 8
	// A correct step stays within this timeout.
	shortTimeout = 200 * time.Millisecond
	// Even without shrinking, the replays of a result get this long.
	leastCheckTime = 250 * time.Millisecond
)

// exhausted reports whether no more runs should be made.
func (p *reproducer) exhausted() bool {
	return p.maxHangs > 0 && p.hangs >= p.maxHangs || p.ctx.Err() != nil
}

// fails runs a job until it breaks the rule, at most tries times.
func (p *reproducer) fails(job Job, tries int) (run.Result, bool) {
	if job.Limits = p.limits; job.Script.HasLoop() {
		job.Script = job.Script.Renumbered() // or names would grow by a loop's count with each try
	}
	for try := 0; try < tries && (try == 0 || !p.outOfTime()); try++ {
		if p.newProcess {
			p.executor.Restart()
		}
		start := time.Now()
		r, err := p.executor.Execute(p.ctx, job)
		if took := time.Since(start); p.quickest == 0 || took < p.quickest {
			p.quickest = took
		}
		p.work += r.Tally.Ops + 8*r.Tally.Runs + min(r.Tally.Work/workPerStep, 8*r.Tally.Ops)
		if r.Verbs != nil {
			p.verbs = r.Verbs
		}
		if err != nil || r.Violation == nil {
			continue
		}
		if r.Violation.Rule == machine.RuleHang {
			p.countHang()
		}
		if r.Violation.Rule == p.rule {
			return r, true
		}
	}
	return run.Result{}, false
}

// failsAgain checks a result: it runs s until it fails, at most tries times. Unlike fails, it has
// time of its own, since its answer is reported.
func (p *reproducer) failsAgain(s script.Script, tries int) bool {
	for start := time.Now(); tries > 0; tries-- {
		if p.scriptFails(s, 1) {
			return true
		}
		if time.Since(start) > 4*p.checkTime {
			break
		}
	}
	return false
}

// scriptFails is fails for a script whose result is not needed.
func (p *reproducer) scriptFails(s script.Script, tries int) bool {
	_, ok := p.fails(Job{Script: s}, tries)
	return ok
}

// countHang counts a run that hung. One that does so on the way to another rule costs a whole
// timeout, so later runs get a short one.
func (p *reproducer) countHang() {
	if p.rule != machine.RuleHang && p.limits.Timeout == 0 {
		p.limits.Timeout, p.maxHangs = shortTimeout, mostHangs
	}
	if p.maxHangs > 0 {
		p.hangs++
	}
}

// calibrate sets p.tries from how often s fails. It runs s until it has failed enough times, or
// stop says so, and returns the counts.
func (p *reproducer) calibrate(s script.Script, enough int, stop func() bool) (runs, failed int) {
	for ; runs < mostTries && failed < enough && !stop(); runs++ {
		if p.scriptFails(s, 1) {
			failed++
		}
	}
	if failed < runs {
		p.tries = min(3*runs/max(failed, 1), mostTries)
	}
	return runs, failed
}

// mayBeLuck reports whether one failure of s is too little to go by. Among thousands of runs, some
// fail only because a thread was delayed or a collection came just then.
func (p *reproducer) mayBeLuck(s script.Script) bool {
	return p.confirmAll || p.tries > 1 || p.hasFlakyStep(s)
}

// confirms reports whether a script that has just failed does so three more times. A hang is too
// slow for that, and is confirmed only once, when shrinking has ended.
func (p *reproducer) confirms(s script.Script) bool {
	for i := 0; i < 3 && p.rule != machine.RuleHang; i++ {
		if p.outOfTime() || !p.scriptFails(s, max(p.tries/2, 1)) {
			return false
		}
	}
	return true
}

// alwaysFails reports whether a script without a race fails in each of a row of runs.
func (p *reproducer) alwaysFails(s script.Script, stop func() bool) bool {
	if p.hasRace(s) {
		return false
	}
	for range replays {
		if stop() || !p.scriptFails(s, 1) {
			return false
		}
	}
	return true
}

func (p *reproducer) hasFlakyStep(s script.Script) bool {
	return p.hasVerb(s, func(v *machine.Verb) bool { return !v.Deterministic() })
}

func (p *reproducer) hasSlowStep(s script.Script) bool {
	return p.hasVerb(s, func(v *machine.Verb) bool { return v.Slow })
}

func (p *reproducer) hasRace(s script.Script) bool {
	return p.hasVerb(s, func(v *machine.Verb) bool { return v.Racy })
}

func (p *reproducer) endsInRace(s script.Script) bool {
	s.Steps = s.Steps[max(len(s.Steps)-1, 0):]
	return p.hasRace(s)
}

func (p *reproducer) hasVerb(s script.Script, such func(*machine.Verb) bool) bool {
	if p.rule != machine.RuleHang { // the run that asks may hang too, and few are allowed to
		p.learnVerbs(s.Params)
	}
	return slices.ContainsFunc(p.verbs, func(v machine.Verb) bool {
		return such(&v) && slices.ContainsFunc(s.Steps, func(step script.Step) bool { return step.Op == v.Op })
	})
}

// learnVerbs asks an instance for its verbs, once.
func (p *reproducer) learnVerbs(params script.Params) {
	if p.verbs == nil && !p.outOfTime() {
		p.verbs = []machine.Verb{}
		p.fails(Job{Script: script.Script{Params: params}, Explain: true}, 1)
	}
}
