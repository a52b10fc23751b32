package search

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/generate"
	"github.com/allocheck/allocheck/internal/interleave/sched"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// The jobs that run under the controlled scheduler, as a twin does them.

// Schedules says under which a job's script is run, in this order and up to the first violation. With a
// Batch, the scripts are drawn instead, and each gets some random ones.
type Schedules struct {
	Own         bool  // the script's own
	Bounded     int64 // at most so many of those with few preemptions
	Preemptions int   // how few
	Random      int64

	Stop          time.Duration // if not 0, no run starts after this long
	FewerSwitches int           // if not 0, a run with as many switches or more does not count as failing
	Patience      time.Duration // as in sched.Scheduler

	// Enumerates says that the script is one of an enumeration. Its schedules then differ only during its own
	// steps, and if the first skips a step that every other would, there are no more.
	Enumerates bool
}

// mostLeftGoroutines is how many may stay blocked in code without hooks, each with its instance, before the
// process is replaced.
const mostLeftGoroutines = 256

// A scheduledJob is the state of one such job.
type scheduledJob struct {
	*Schedules
	caller  *run.Caller
	start   time.Time
	stats   sched.Stats // of the last run
	random  sched.Random
	corpus  *generate.Corpus // nil outside a batch
	given   int              // the most steps that a run has made of the script's
	summary run.Scheduling
}

func (x *InProcess) doScheduled(ctx context.Context, job Job, o run.Options) (run.Result, error) {
	if x.goroutines == 0 {
		x.goroutines = runtime.NumGoroutine()
	}
	j := &scheduledJob{Schedules: job.Schedules, start: time.Now()}
	o.Restartable = false
	r, err := x.runner.Do(ctx, o, func(c *run.Caller) {
		if j.caller = c; job.Batch != nil {
			j.sample(x, job.Batch)
		} else {
			j.explore(job.Script)
		}
	})
	if r.Scheduling.Uncontrolled != "" || ctx.Err() != nil { // the job's goroutine may still be running
		return r, err
	}
	r.Scheduling = j.summary
	r.Scheduling.LeftGoroutines = runtime.NumGoroutine() > x.goroutines+mostLeftGoroutines
	if r.Violation == nil {
		r.Given = j.given
	}
	return r, err
}

// play makes one run, and reports whether the job should go on.
func (j *scheduledJob) play(strategy sched.Strategy, p script.Params, source machine.Source) bool {
	s := &sched.Scheduler{Strategy: strategy, Patience: j.Patience}
	if j.corpus != nil {
		s.Reached = j.corpus.Reach
	}
	ok := j.caller.PlayUnder(s, p, source, true)
	if j.corpus != nil {
		j.corpus.Add(j.caller.Last())
	}
	j.stats, j.given = s.Stats, max(j.given, len(j.caller.Last().Steps))
	tally := j.caller.Tally()
	tally.Choices += int64(s.Stats.Choices - s.Stats.Cases)
	tally.Hooked, tally.Capped, tally.LateTimers = tally.Hooked || s.Stats.Hooked, tally.Capped || s.Stats.Capped, tally.LateTimers || s.Stats.LateTimers
	j.summary = run.Scheduling{
		Preemptions: s.Stats.Preemptions, Switches: s.Stats.Switches, Stuck: s.Stats.Stuck, Spun: s.Stats.Spun, Outsiders: s.Stats.Outsiders,
	}
	if !ok && j.FewerSwitches > 0 && s.Stats.Switches >= j.FewerSwitches {
		ok = j.caller.Forgive()
	}
	return ok && !j.caller.Stopped() && (j.Stop == 0 || time.Since(j.start) < j.Stop)
}

func (j *scheduledJob) replay(strategy sched.Strategy, s script.Script) bool {
	return j.play(strategy, s.Params, machine.StepSource(s.Steps))
}

func (j *scheduledJob) explore(s script.Script) {
	j.caller.Tally().Scripts++
	if own := sched.Replay(s.Schedule.Switches); j.Own && (!j.replay(&own, s) || j.stats.Choices == 0) {
		return
	}
	bounded, complete := sched.Bounded{Preemptions: j.Preemptions, OnlyInSteps: j.Enumerates}, false
	for n := j.Bounded; n > 0 && !complete; n-- {
		if !j.replay(&bounded, s) || j.Enumerates && j.given < len(s.Steps) && !mayDependOnSchedule(s.Steps) {
			return
		}
		complete = !bounded.Next(j.stats.Choices)
	}
	j.summary.Complete = complete && !bounded.Diverged
	rand := rng.New(0, 0)
	j.tryRandom(s, &rand, j.Random)
}

// mayDependOnSchedule reports whether the last step follows a group, so that another schedule may not skip it.
func mayDependOnSchedule(steps []script.Step) bool {
	return steps[len(steps)-1].Goroutine == 0 && slices.ContainsFunc(steps, func(s script.Step) bool { return s.Goroutine != 0 })
}

// tryRandom follows a run of a script with n more, and reports whether the job should go on.
func (j *scheduledJob) tryRandom(s script.Script, rand *rng.Rand, n int64) bool {
	for longest := j.stats.Choices; n > 0 && longest > 0; n-- {
		if j.random.Begin(rand, longest); !j.replay(&j.random, s) {
			return false
		}
		longest = (longest + j.stats.Choices + 1) / 2
	}
	return true
}

// sample plays the scripts of a batch. One with more choices gets more schedules.
func (j *scheduledJob) sample(x *InProcess, b *Batch) {
	const choicesPerSchedule, mostSchedules = 16, 8
	var small generate.Small
	done := j.caller.Tally()
	j.corpus = &x.corpus
	for index := b.First; b.MaxOps == 0 || done.Ops < b.MaxOps; index += max(b.Stride, 1) {
		done.Scripts++
		rand, params := rng.New(b.Seed, index), small.Begin(&x.Spec().Params, j.corpus, b.Seed, index, b.MaxLength)
		if j.random.Begin(&rand, int(done.Choices/max(done.Schedules, 1))); !j.play(&j.random, params, &small) {
			return
		}
		s := j.caller.Last()
		s.Steps = slices.Clone(s.Steps)
		if !j.tryRandom(s, &rand, int64(min(1+j.stats.Choices/choicesPerSchedule, mostSchedules))) ||
			b.Pause > 0 && time.Since(j.start) >= b.Pause || runtime.NumGoroutine() > x.goroutines+mostLeftGoroutines {
			return
		}
	}
}
