package search

import (
	"maps"
	"time"

	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// A Finding is a run that broke a rule, as it was found.
type Finding struct {
	run.Result
	Passed *Batch // if known, runs that passed earlier in the same process
}

// A Failure is a finding made ready to read.
type Failure struct {
	machine.Violation
	Script     script.Script
	Picture    machine.Picture
	ShrunkFrom int    // steps as found
	Code       string // the script as Go statements; empty for a kind that users cannot describe

	// The script broke the rule again in Replayed of Replays tries.
	Replays, Replayed int
	// SharedState is set if the target keeps state from one instance to the next, so that the script
	// may not fail in a new process.
	SharedState bool
	// ScheduleMoved is set if a saved script passed under its own schedule, and this is another.
	ScheduleMoved bool
}

func newFailure(r *run.Result) *Failure {
	return &Failure{Violation: *r.Violation, Script: r.Script, Picture: r.Picture, ShrunkFrom: len(r.Script.Steps)}
}

// WithCode sets the failure's Code, and returns the failure.
func (f *Failure) WithCode(t machine.Target) *Failure {
	if !f.Script.Interleaved() { // no plain Go could keep to a schedule
		f.Code = gocode.Of(t, f.Script, &f.Violation, &f.Picture)
	}
	return f
}

func (f *Failure) seldomReplays() bool { return 2*f.Replayed <= f.Replays }
func (f *Failure) mostlyReplays() bool { return 4*f.Replayed >= 3*f.Replays && f.Replayed > 0 }

// replays is how often a final script is run, to say how reliable it is.
const replays = 20

// measure replays the script of a result, for its picture and its reliability.
func (p *reproducer) measure(best *run.Result) *Failure {
	job := Job{Script: best.Script.Renumbered(), Explain: true}
	f := newFailure(best)
	runs, failed := 0, 0
	for start := time.Now(); p.ctx.Err() == nil; {
		r, ok := p.fails(job, 1)
		if runs++; ok {
			if failed++; failed == 1 {
				f = newFailure(&r)
			}
			job.Explain = false
		}
		took := time.Since(start)
		if runs >= max(replays, p.tries) || runs >= 3 && took > p.checkTime || failed == runs && took > p.checkTime/2 {
			break
		}
	}
	f.Replays, f.Replayed = runs, failed
	return f
}

// sharesState reports whether steps that passed before the finding now fail every time.
func (p *reproducer) sharesState(found *Finding) bool {
	// Chance alone would not have a job fail in the same run each time.
	failsBefore := func(job Job, step int) bool {
		var runs int64
		for try := range 4 {
			r, err := p.executor.Execute(p.ctx, job)
			if err != nil || r.Violation == nil || len(r.Script.Steps) >= step || try > 1 && r.Tally.Runs != runs {
				return false
			}
			runs = r.Tally.Runs
		}
		return true
	}
	affordable := int64(p.checkTime / 2 / max(p.quickest, 1))
	if p.ctx.Err() != nil || affordable == 0 || p.hasFlakyStep(found.Script) {
		return false
	}
	// A long step may have passed only because its time was up.
	brief := Limits{LongStep: machine.LongStep{Time: time.Millisecond}}
	if found.Passed != nil {
		passed := *found.Passed
		passed.MaxRuns, passed.Pause = min(passed.MaxRuns, affordable), p.checkTime/2
		if failsBefore(Job{Batch: &passed, Limits: brief}, script.MaxSteps) {
			return true
		}
	}
	// A replay that was more thorough than the search might fail sooner for that reason alone.
	return failsBefore(Job{Script: found.Script, Fast: found.Fast, Limits: brief}, len(found.Script.Steps))
}

// pictureBefore draws a script up to its last step, for a failure that leaves no picture.
func (p *reproducer) pictureBefore(s script.Script) machine.Picture {
	last := len(s.Steps) - 1
	if last < 1 || p.ctx.Err() != nil {
		return machine.Picture{}
	}
	s.Steps = s.Steps[:last]
	r, err := p.executor.Execute(p.ctx, Job{Script: s, Explain: true, Limits: Limits{Timeout: shortTimeout}})
	if err != nil || r.Given != last {
		return machine.Picture{}
	}
	// What comes after the given steps is their teardown, which the failure never got to.
	picture := machine.Picture{Size: r.Picture.Size, Notes: r.Picture.Notes[:min(last, len(r.Picture.Notes))], Outcomes: r.Picture.Outcomes[:min(last, len(r.Picture.Outcomes))]}
	picture.StepLanes = r.Picture.StepLanes[:min(last, len(r.Picture.StepLanes))]
	picture.Folds, picture.Reached = r.Picture.Folds, r.Picture.Reached
	maps.DeleteFunc(picture.Folds, func(step int, _ machine.Fold) bool { return step >= last })
	maps.DeleteFunc(picture.Reached, func(step int, _ script.Name) bool { return step >= last })
	for _, span := range r.Picture.Spans {
		if span.To >= last {
			span.To = -1
		}
		if span.From < last {
			picture.Spans = append(picture.Spans, span)
		}
	}
	return picture
}
