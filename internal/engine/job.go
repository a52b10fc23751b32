package engine

import (
	"context"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/script"
)

// An Executor runs jobs on one target, one job at a time. A Runner does so in this process. Jobs and
// results are plain data, so that another kind can pass them to a child process.
type Executor interface {
	// Execute returns an error for a faulty description or environment. When ctx ends it returns
	// soon, with what it has.
	Execute(ctx context.Context, job Job) (Result, error)
	// Restart makes the next job run in a new process, and reports false if it cannot.
	Restart() bool
	Close() error
}

// A Job is one run of given steps or moves, or a batch of generated runs.
type Job struct {
	Script   script.Script
	Moves    []Move        // if there are any, in place of the script's steps
	Branch   *Branch       // for AttemptBranch, the scripts that go on from Script
	Batch    *Batch        // if set, in place of both
	Explain  bool          // record a picture, stacks, the verbs, and the script of a run that passes
	Timeout  time.Duration // for a step, in place of the configured one
	Memory   uint64        // for a child process, a cap in bytes below its own
	MaxSteps int           // if not 0, a run that needs more is given up, and passes
}

// A Batch is the generated runs First, First+Stride and so on, up to the first violation. It ends at
// the first of its limits that is not 0.
type Batch struct {
	Seed          uint64
	First, Stride uint64
	MaxRuns       int64
	MaxOps        int64
	Pause         time.Duration // after this long, it starts no more runs
	Stop          time.Duration // after this long, it also winds down the run in hand
	MaxLength     int           // for the shrinker: short runs only, on small instances
}

// A Branch is the part of an enumeration that begins with some script, and then one of Next.
type Branch struct {
	Next, Alphabet []script.Step // without their names
	Named          script.Name   // the highest so far
	Length         int           // of each whole script
	MaxOps         int64         // 0 for no limit
	Stop           time.Duration
}

// A Result is what came of a job.
type Result struct {
	Violation *Violation    // nil if there was none, or only of an ignored rule
	Script    script.Script // the steps made, up to the one that broke the rule
	Given     int           // how many of those came from the job; the rest wound the run down
	Tally     Tally
	Picture   Picture
	Verbs     []Verb

	// Ignored is the rule that ended the job, if it is one that is ignored.
	Ignored Rule
	// Chancy marks a job that made a step whose result depends on the scheduler.
	Chancy bool
	// OutOfMemory marks a crash that came from the cap on memory or on the stack, and so is slow to repeat.
	OutOfMemory bool
	// History comes with a violation where all the runs of a process share one instance, as those
	// on a C library's malloc do. It is all of them, as one script.
	History *script.Script
}

// Overlook drops the result's violation if its rule is among those ignored.
func (r *Result) Overlook(ignored []Rule) {
	if r.Violation != nil && slices.Contains(ignored, r.Violation.Rule) {
		r.Ignored, r.Violation = r.Violation.Rule, nil
		r.Tally.Dropped++
	}
}

// A Journal is told of each call before it is made, so that it survives the death of the process.
type Journal interface {
	// Open begins a run. tally is that of the job so far, and counts this run but none of its steps.
	Open(p script.Params, tally *Tally)
	// Step sets the step at index i, and drops any after it. given is false once the run winds down.
	Step(i int, s script.Step, given bool)
}
