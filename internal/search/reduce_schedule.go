package search

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/shrink"
)

// A failure under the scheduler repeats, so it needs no reproducer. But an edit of the script moves its
// schedule, and so each try is a search. The calls shrink first, and then the switches. Any rule may end up
// broken, since one race mostly breaks several, by what follows it.

// How many schedules a try may run.
const (
	schedulesForNumbers = 40  // with other numbers, the old schedule mostly fits
	schedulesForSteps   = 200 // of each strategy
	schedulesAtLast     = 3000
	// How often, and for how many steps, a shorter script of another shape is looked for.
	restarts, opsForShorter = 3, 6000
	// spinPatience makes a livelock quick to show again.
	spinPatience = 20 * time.Millisecond
)

type scheduleReducer struct {
	ctx      context.Context
	executor Executor
	config   *Config
	deadline time.Time
	best     run.Result
	trusted  bool // a finding has been confirmed
	patience time.Duration
	effort   int64 // the schedules for a try with other steps
}

func reduceSchedule(ctx context.Context, t machine.Target, c Config, found run.Result) (_ *Failure, err error) {
	spec, err := Prepare(t, c)
	if err != nil {
		return nil, err
	}
	if cause := found.Scheduling.Uncontrolled; cause != "" {
		return nil, uncontrolledError{cause}
	}
	x, err := c.executor(t)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, x.Close()) }()
	r := &scheduleReducer{ctx: ctx, executor: x, config: &c, best: found}
	f, err := r.confirm(&found)
	if err != nil || c.ShrinkBudget < 0 || f.Replayed == 0 {
		return f, err
	}
	if c.Found != nil {
		c.Found(f)
	}
	r.shrink(spec.Params)
	if shrunk, err := r.confirm(&r.best); err == nil && shrunk.Replayed > 0 {
		shrunk.ShrunkFrom, f = f.ShrunkFrom, shrunk
	}
	return f, nil
}

// run returns the result of a job, and whether it broke a rule.
func (r *scheduleReducer) run(job Job) (run.Result, bool) {
	result, err := r.executor.Execute(r.ctx, job)
	return result, err == nil && result.Violation != nil && result.Scheduling.Uncontrolled == ""
}

func (r *scheduleReducer) outOfTime() bool {
	return r.ctx.Err() != nil || !time.Now().Before(r.deadline)
}

func (r *scheduleReducer) shrink(bounds script.Bounds) {
	budget := cmp.Or(r.config.ShrinkBudget, DefaultShrinkBudget)
	r.deadline = time.Now().Add(budget * 3 / 4)
	if r.best.Scheduling.Spun {
		r.patience = spinPatience
	}
	r.shrinkSteps(bounds)
	// No edit turns a race of two frees into one of two allocs, so start again from some shorter scripts.
	for seed := uint64(0); seed < restarts && len(r.best.Script.Steps) > 2; seed++ {
		best := r.best
		if other, failed := r.search(Job{Batch: &Batch{Seed: seed, MaxLength: len(best.Script.Steps) - 1, MaxOps: opsForShorter}, Schedules: new(Schedules)}); failed {
			r.best = other
			if r.shrinkSteps(bounds); !simpler(&r.best, &best) {
				r.best = best
			}
		}
	}
	r.deadline = time.Now().Add(budget / 4)
	r.shrinkSchedule()
}

// shrinkSteps runs the passes with quick tries, and then those that drop steps with thorough ones.
func (r *scheduleReducer) shrinkSteps(bounds script.Bounds) {
	shrinker := shrink.Shrinker{Bounds: bounds, Stop: r.outOfTime, Fails: r.predicate}
	for improved := true; improved; {
		r.effort = schedulesForSteps
		before := shrinker.Minimise(caseOf(&r.best))
		r.effort = schedulesAtLast
		shrinker.Forget()
		improved = shrink.Compare(shrinker.Apply(before, shrink.DropStretches, shrink.LeaveGroups), before) < 0
	}
}

// search runs a job within the time that is left.
func (r *scheduleReducer) search(job Job) (run.Result, bool) {
	if r.outOfTime() {
		return run.Result{}, false
	}
	job.Schedules.Patience, job.Schedules.Stop = r.patience, max(time.Until(r.deadline), 1)
	result, failed := r.run(job)
	// With less patience, a slow call looks stuck.
	return result, failed && (r.patience == 0 || !result.Scheduling.Stuck || result.Scheduling.Spun)
}

// try makes a job's result the best if it fails, and is simpler.
func (r *scheduleReducer) try(job Job) bool {
	result, failed := r.search(job)
	if failed = failed && simpler(&result, &r.best); failed {
		r.best = result
	}
	return failed
}

func (r *scheduleReducer) predicate(s script.Script) (shrink.Case, bool) {
	s.Schedule = r.best.Script.Schedule
	schedules := Schedules{Own: true, Bounded: r.effort, Preemptions: 1, Random: r.effort}
	given := r.best.Script.Steps[:min(len(s.Steps), len(r.best.Script.Steps))]
	switch sameShape := slices.EqualFunc(s.Steps, given, func(a, b script.Step) bool { return a.Op == b.Op && a.Goroutine == b.Goroutine }); {
	case sameShape && len(given) >= r.best.Given:
		schedules.Bounded, schedules.Random = schedulesForNumbers, schedulesForNumbers
	case r.effort == schedulesAtLast:
		schedules.Preemptions, schedules.Random = DefaultPreemptions, schedulesForSteps
	}
	ok := r.try(Job{Script: s, Schedules: &schedules})
	return caseOf(&r.best), ok
}

// shrinkSchedule looks for the schedule with the fewest preemptions, and among those the fewest switches. Where
// there are too many to go through, it only drops switches one by one.
func (r *scheduleReducer) shrinkSchedule() {
	for i := len(r.best.Script.Schedule.Switches) - 1; i >= 0; i-- {
		s := r.best.Script.Clone()
		if i >= len(s.Schedule.Switches) {
			continue
		}
		s.Schedule.Switches = slices.Delete(s.Schedule.Switches, i, i+1)
		r.trySchedules(s, Schedules{Own: true})
	}
	for bound := 0; bound <= r.best.Scheduling.Preemptions; bound++ {
		schedules := Schedules{Bounded: 4 * schedulesAtLast, Preemptions: bound}
		for more := true; more; more = r.trySchedules(r.best.Script, schedules) {
			if bound == r.best.Scheduling.Preemptions {
				schedules.FewerSwitches = max(r.best.Scheduling.Switches, 1)
			}
		}
	}
}

func (r *scheduleReducer) trySchedules(s script.Script, schedules Schedules) bool {
	result, failed := r.search(Job{Script: s, Schedules: &schedules})
	now, best := result.Scheduling, r.best.Scheduling
	order := cmp.Or(cmp.Compare(len(result.Script.Steps), len(r.best.Script.Steps)), cmp.Compare(now.Preemptions, best.Preemptions), cmp.Compare(now.Switches, best.Switches))
	if failed = failed && order < 0; failed {
		r.best = result
	}
	return failed
}
