package search

import (
	"cmp"
	"os"
	"strings"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// confirm replays a finding in a new process, for its story. The scheduler ends the goroutines that outlive
// a run, and knows nothing of those outside it. If either may be the cause, the finding is an uncontrolledError.
func (r *scheduleReducer) confirm(found *run.Result) (*Failure, error) {
	job := Job{Script: found.Script.Renumbered(), Explain: true, Schedules: &Schedules{Own: true}}
	if found.Scheduling.Spun { // it may be a long loop, and no spin
		job.Schedules.Patience = 4 * cmp.Or(r.config.StepTimeout, run.DefaultStepTimeout)
	}
	r.executor.Restart()
	result, failed := r.run(job)
	if !failed { // the steps of its teardown may have made other choices
		job.Script.Steps = job.Script.Steps[:found.Given]
		r.executor.Restart()
		result, failed = r.run(job)
	}
	cold := failed
	if !cold && r.ctx.Err() == nil {
		if err := r.checkOutlivingState(job.Script); err != nil {
			return nil, err
		}
		result, failed = r.run(job)
	}
	if !failed {
		result = *found
	}
	switch v := result.Violation; {
	case v.Rule == machine.RuleCrash && strings.Contains(v.Message, "synctest"):
		return nil, uncontrolledError{"the target uses a channel or a timer both inside a run and outside it (" + withPlace(v) + ")"}
	case result.Scheduling.Stuck && result.Scheduling.Outsiders:
		return nil, outsiderError(v)
	case !failed && (result.Scheduling.Stuck || v.Rule == machine.RuleCrash) && r.ctx.Err() == nil:
		return nil, uncontrolledError{"a finding did not come back in a new process (" + v.String() + ")"}
	}
	if cold && !r.trusted && r.failsOnlyUnderScheduler(job) {
		return nil, uncontrolledError{"calls made one at a time fail only under the scheduler, as a very long loop or a need for the real clock makes them (" + result.Violation.String() + ")"}
	}
	r.trusted = true
	f := newFailure(&result)
	f.SharedState = failed && !cold
	f.Stack = cmp.Or(f.Stack, found.Violation.Stack)
	quoteSource(f.Picture.Story)
	r.measure(f, &result, failed)
	return f, nil
}

func outsiderError(v *machine.Violation) error {
	return uncontrolledError{"a call may wait for a goroutine from outside the run (" + v.Message + ")"}
}

// withPlace returns a violation's message, and where in the target it came about.
func withPlace(v *machine.Violation) string {
	if v.Stack == "" {
		return v.Message
	}
	return v.Message + ", by " + run.TargetFrame(v.Stack)
}

// inOrder returns a script's steps with no goroutines and no schedule.
func inOrder(s script.Script) script.Script {
	s = s.Clone()
	for i := range s.Steps {
		s.Steps[i].Goroutine = 0
	}
	s.Schedule = script.Schedule{}
	return s
}

// failsOnlyUnderScheduler reports whether a job's steps fail in order, by a livelock or where the scheduler has
// no choice to make, and yet pass without it.
func (r *scheduleReducer) failsOnlyUnderScheduler(job Job) bool {
	s := inOrder(job.Script)
	scheduled, failed := r.run(Job{Script: s, Schedules: job.Schedules})
	if !failed || scheduled.Tally.Choices > 0 && !scheduled.Scheduling.Spun {
		return false
	}
	free := Job{Script: s, RealClock: true}
	if !scheduled.Scheduling.Spun {
		free.Timeout = time.Second // a deadlock is not worth the wait for a whole timeout
	}
	r.executor.Restart()
	result, err := r.executor.Execute(r.ctx, free)
	return err == nil && result.Violation == nil
}

// checkOutlivingState returns an error if a script's steps pass in order once, and fail the second time.
func (r *scheduleReducer) checkOutlivingState(s script.Script) error {
	s = inOrder(s)
	r.executor.Restart()
	for range 2 {
		switch result, _ := r.run(Job{Script: s, Explain: true, Schedules: &Schedules{Own: true}}); {
		case result.Violation == nil:
		case result.Scheduling.Outsiders:
			return outsiderError(result.Violation)
		default:
			return uncontrolledError{"instances share a goroutine or a channel, which ends with the run that made it (" + withPlace(result.Violation) + ")"}
		}
	}
	return nil
}

// measure counts how often a failure repeats. A crash or a livelock is too slow for more than the one replay.
func (r *scheduleReducer) measure(f *Failure, result *run.Result, failed bool) {
	if f.Replays = 1; failed {
		f.Replayed = 1
	}
	for slow := result.Scheduling.Spun || f.Rule == machine.RuleCrash; !slow && f.Replays < replays && r.ctx.Err() == nil; f.Replays++ {
		if again, failed := r.run(Job{Script: f.Script, Schedules: &Schedules{Own: true}}); failed && again.Violation.Rule == f.Rule {
			f.Replayed++
		}
	}
}

// quoteSource adds the text of each line that a story names, where its file can be read.
func quoteSource(story []machine.Moment) {
	files := map[string][]string{}
	for i := range story {
		p := &story[i].Place
		if _, read := files[p.File]; !read {
			text, _ := os.ReadFile(p.File)
			files[p.File] = strings.Split(string(text), "\n")
		}
		if lines := files[p.File]; p.Line >= 1 && p.Line <= len(lines) {
			p.Source = script.Comment(strings.Join(strings.Fields(lines[p.Line-1]), " "))
		}
	}
}
