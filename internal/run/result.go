package run

import (
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Result is what came of one run, or of a row of runs that ends at the first violation. It is
// plain data, so that a child process can send it.
type Result struct {
	Violation *machine.Violation // nil if there was none, or only of an ignored rule
	Script    script.Script      // the steps of the last run, up to the one that broke the rule
	Given     int                // how many of those came from the source; the rest are teardown
	Tally     Tally
	Labels    Labels
	Picture   machine.Picture
	Verbs     []machine.Verb

	// Stale names, with Options.FindStale, the given steps that the target's description does not allow.
	Stale []string
	// Misjudged is that of Caller, for the last run.
	Misjudged bool
	// Ignored is the rule that ended the runs, if it is one that is ignored.
	Ignored machine.Rule
	// Fast is set if the last run was not thorough.
	Fast bool
	// Flaky is set if a step was made that is not deterministic.
	Flaky bool
	// OutOfMemory is set for a crash that came from the cap on memory or on the stack, and so is slow to repeat.
	OutOfMemory bool
	// Scheduling is what came of a job under a scheduler.
	Scheduling Scheduling
	// History comes with a violation where all the runs of a process share one instance, as those
	// on a C library's malloc do. It is all of them, as one script.
	History *script.Script
}

// Scheduling is what a Result says of runs under a scheduler.
type Scheduling struct {
	Preemptions, Switches int // in the schedule of the Script
	// Stuck is set if the violation is that some call never returned, and Spun if goroutines were still spinning.
	Stuck, Spun bool
	// Outsiders is set if goroutines from outside the run were at work beside it.
	Outsiders bool
	// Complete is set if every schedule within the bound that was asked for has been run.
	Complete bool
	// Uncontrolled, if set, says what has kept the scheduler from going on. The violation then means nothing.
	Uncontrolled string
	// LeftGoroutines is set if so many have stayed blocked that the process should be replaced.
	LeftGoroutines bool
}

// DropIgnored drops the result's violation if its rule is among those ignored.
func (r *Result) DropIgnored(ignored []machine.Rule) {
	if r.Violation != nil && slices.Contains(ignored, r.Violation.Rule) {
		r.Ignored, r.Violation = r.Violation.Rule, nil
		r.Tally.Dropped++
		r.Tally.Ignored[r.Ignored.Index()]++
	}
}

// A Journal is told of each call before it is made, so that it survives the death of the process.
type Journal interface {
	// Open begins a run. tally is that of the runs so far, and counts this one but none of its steps.
	Open(p script.Params, tally *Tally)
	// Step sets the step at index i, and drops any after it. given is false during teardown.
	Step(i int, s script.Step, given bool)
	// Switch adds to the run's schedule.
	Switch(w script.Switch)
}
