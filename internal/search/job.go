package search

import (
	"context"
	"time"

	"github.com/allocheck/allocheck/internal/generate/guide"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// An Executor runs jobs on one target, one job at a time. InProcess does so in this process. Jobs and
// results are plain data, so that another kind can pass them to a child process.
type Executor interface {
	// Execute returns an error for a faulty description or environment. When ctx ends it returns
	// soon, with what it has.
	Execute(ctx context.Context, job Job) (run.Result, error)
	// Restart makes the next job run in a new process, and reports false if it cannot.
	Restart() bool
	Close() error
}

// A Job is one run of given steps or moves, a batch of sampled runs, or a branch of an enumeration.
type Job struct {
	Script script.Script
	Moves  []machine.Move // if there are any, in place of the script's steps
	Branch *Branch        // if set, the scripts that go on from Script
	Batch  *Batch         // if set, in place of all those
	// Schedules, if set, puts the Script or the Batch under the controlled scheduler. That takes a twin.
	Schedules *Schedules

	Explain, FindStale, Fast, RealClock bool // as in run.Options
	Limits
}

// Limits are tighter limits for one job. A zero field leaves the usual one.
type Limits struct {
	Timeout  time.Duration // for a step
	Memory   uint64        // for a child process, in bytes
	MaxSteps int           // a run that needs more is given up, and passes
	LongStep machine.LongStep
}

// A Batch is the sampled runs First, First+Stride and so on, up to the first violation. It ends at
// the first of its limits that is not 0.
type Batch struct {
	Seed          uint64
	First, Stride uint64
	MaxRuns       int64
	MaxOps        int64
	Pause         time.Duration // after this long, it starts no more runs
	Stop          time.Duration // by then it has also torn down the run in hand
	MaxLength     int           // as in generate.Run
	NoSlow        bool          // likewise

	// Knowledge, if set, puts guided runs between those, from FirstGuided on. The job adds to it.
	Knowledge   *guide.Knowledge
	FirstGuided uint64
	Only        *guide.Run // if set, every run is a guided one of this Family and Length, for as long as there are any
	Repeatable  bool       // no run depends on the clock, or on what else the process has done

	// How the batch is fitted to the target's speed. With MaxOps, only Teardown is set.
	Teardown  run.TeardownCost // as in run.Options
	RunLimit  time.Duration    // the longest that one run may take
	RunLength int64            // shorter runs are passed over, the shorter the more often
}

// A Branch is the part of an enumeration that begins with some script, and then one of Next.
type Branch struct {
	Next, Alphabet []script.Step // without their names
	Named          script.Name   // the highest so far
	Length         int           // of each whole script
	MaxOps         int64         // 0 for no limit
	Stop           time.Duration
}
