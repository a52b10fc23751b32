// Package run applies steps to a machine, and turns a panic, a memory fault or a hang into a
// violation. It does not know where the steps come from, or what is done with a failure.
package run

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// DefaultStepTimeout is the StepTimeout of the zero Config.
const DefaultStepTimeout = 5 * time.Second

// How long the Close of a broken instance may take. After a panic it often waits for a lock for ever.
const abortTimeout = 500 * time.Millisecond

// A Config holds for all the runs of a Runner.
type Config struct {
	StepTimeout time.Duration
	Ignore      []machine.Rule
	Bubble      func(func()) // as in machine.Env
	TestFailed  func() bool  // if set, it is asked after each run whether the target has called t.Error
	Journal     Journal      // if set, it is told of every call
}

// Options hold for one call of Play or Do.
type Options struct {
	Explain      bool // record a picture, stacks, the verbs, and the script of a run that passes
	Stacks       bool // record stacks
	Fast         bool // for Play: do not ask the machine to be thorough
	FindStale    bool // fill in Result.Stale
	RealClock    bool // offer the machine no bubble
	LastStepOnly bool // keep no other in the script, so that a run of any length takes no memory for it

	// Timeout, if set, replaces the StepTimeout. A hang under it is reported without a second look.
	Timeout time.Duration
	// LongStep is that of machine.Env.
	LongStep machine.LongStep
	// Within makes a run take no more steps once the time that is left is needed for its teardown.
	Within TimeLimits
	// Teardown is what earlier runs have measured, as their Tally has it.
	Teardown TeardownCost
	// MaxSteps, if set, is the most steps of a run. One that needs more is given up, and passes.
	MaxSteps int
	// Restartable lets Do start its function again, after a hang that turned out to be only a delay.
	Restartable bool
}

// A Runner calls one target in this process, one run at a time.
type Runner struct {
	target machine.Target
	spec   machine.Spec
	config Config

	idle      *Caller // kept for its buffers
	last      *Caller // that of the last call of Do, until CloseFailed
	abortHung bool    // an Abort has hung, so no more are tried
}

// NewRunner checks a target's description and a configuration, and returns their runner.
func NewRunner(t machine.Target, c Config) (*Runner, error) {
	spec, err := machine.SpecOf(t, c.Ignore)
	if err != nil {
		return nil, err
	}
	return &Runner{target: t, spec: spec, config: c}, nil
}

// Spec returns the target's Spec.
func (r *Runner) Spec() *machine.Spec { return &r.spec }

// spareLogs holds the logs of closed runners, which a long run makes megabytes long.
var spareLogs = sync.Pool{New: func() any { return new([]script.Step) }}

// Close leaves the runner's buffers to another.
func (r *Runner) Close() {
	if r.idle != nil {
		steps := r.idle.log.Steps
		spareLogs.Put(&steps)
		r.idle = nil
	}
}

// Play runs one instance on the steps of source. Its error is for a faulty description or
// environment. When ctx ends it returns soon, with what it has.
func (r *Runner) Play(ctx context.Context, p script.Params, source machine.Source, o Options) (Result, error) {
	defer r.CloseFailed()
	return r.Do(ctx, o, func(c *Caller) { c.Play(p, source, !o.Fast) })
}

// Do is Play for any number of runs, which body makes on one goroutine. It leaves an instance that
// has failed open until CloseFailed: closing a broken target may kill the process, so a child
// reports its result in between.
func (r *Runner) Do(ctx context.Context, o Options, body func(*Caller)) (Result, error) {
	result, err := r.watch(ctx, o, body)
	if o.Timeout == 0 && !o.LastStepOnly && r.clearFalseHang(ctx, &result) && o.Restartable {
		result, err = r.watch(ctx, o, body) // for the steps after the delayed one
	}
	if ended := r.last.endedTest(); ended != nil {
		result.Violation, err = nil, ended
	}
	result.DropIgnored(r.config.Ignore)
	return result, err
}

// Script returns the body, for Do, that runs a script thoroughly. It may be restarted.
func Script(s script.Script) func(*Caller) {
	return func(c *Caller) { c.Play(s.Params, machine.StepSource(s.Steps), true) }
}

// clearFalseHang takes a second look at a hang. A step that came back just after its timeout may
// only have lost its processor for a while, so it counts only if it is slow again. If not,
// clearFalseHang makes the result a pass and reports true.
func (r *Runner) clearFalseHang(ctx context.Context, result *Result) bool {
	if v := result.Violation; v == nil || v.Rule != machine.RuleHang || r.last.scheduled.Load() || !r.last.awaitReturn(ctx) {
		return false
	}
	again, err := r.watch(ctx, Options{Explain: true}, Script(result.Script))
	if err == nil {
		again.Tally, again.Labels = result.Tally, result.Labels
		*result = again
	}
	return result.Violation == nil
}

// watch runs body once, under the watchdog.
func (r *Runner) watch(ctx context.Context, o Options, body func(*Caller)) (Result, error) {
	r.CloseFailed()
	c := r.newCaller(o)
	returned := c.guard(ctx, c.env.Timeout, o.Within.All, o.Explain || o.Stacks, func() { body(c) })
	r.last = c

	result := Result{Violation: c.violation, Given: c.given, Tally: c.tally, Labels: c.labels, Fast: !c.env.Thorough, Flaky: c.madeFlakyStep(), Misjudged: c.Misjudged()}
	if c.violation != nil || o.Explain {
		result.Script = c.log.Clone()
	}
	if result.Scheduling.Uncontrolled = c.uncontrolled; returned && c.scheduled.Load() {
		result.Script.Schedule = script.Schedule{Given: true, Switches: slices.Clone(c.switches)}
	}
	if o.Explain {
		result.Picture, result.Verbs = c.picture.Snapshot(), c.verbs
	}
	result.Stale = c.stale.describe(c.spec, &c.tally)
	if v := c.violation; v != nil && v.Advice == isolateAdvice && r.config.Journal != nil {
		v.Advice = "" // only a child process keeps a journal, and that is isolated already
	}
	if returned && !c.env.Abandoned() && c.cursor.Machine != nil {
		result.Tally.addRun(c.spec, &c.env)
	}
	return result, c.err
}

// CloseFailed closes the instance that Do has left broken, if any. It reports false if a goroutine
// has been left behind inside the target.
func (r *Runner) CloseFailed() bool {
	c := r.last
	if r.last = nil; c == nil {
		return true
	}
	leftBehind := func() bool { return c.calls.Load() < 0 || c.env.Abandoned() }
	if leftBehind() || c.cursor.Machine != nil && !r.abort(c) || leftBehind() {
		return false
	}
	r.idle = c
	return true
}

func (r *Runner) newCaller(o Options) *Caller {
	c := r.idle
	if r.idle = nil; c == nil {
		c = &Caller{target: r.target, spec: &r.spec, journal: r.config.Journal, testFailed: r.config.TestFailed}
		c.log.Steps = *spareLogs.Get().(*[]script.Step)
		c.env.Ignored = r.config.Ignore
	}
	if c.env.Bubble = r.config.Bubble; o.RealClock {
		c.env.Bubble = nil
	}
	c.lastStepOnly, c.findStale, c.maxSteps = o.LastStepOnly, o.FindStale, cmp.Or(o.MaxSteps, -1)
	c.stop.Store(false)
	c.scheduled.Store(false)
	c.tally, c.violation, c.err, c.cursor, c.verbs = Tally{}, nil, nil, machine.Cursor{}, nil
	if c.labels, c.pace, c.env.Pace = nil, nil, nil; o.Within != (TimeLimits{}) {
		c.pace = newPace(o.Within, o.Teardown)
		c.env.Pace = c.pace
	}
	c.picture, c.env.Timeout = nil, cmp.Or(o.Timeout, r.config.StepTimeout, DefaultStepTimeout)
	c.env.LongStep = o.LongStep
	if o.Explain {
		c.picture = new(machine.PictureBuilder)
	}
	return c
}

// abort releases the instance that has just failed, and reports whether the Caller is still of use.
func (r *Runner) abort(c *Caller) bool {
	if r.abortHung {
		return true
	}
	r.abortHung = !c.guard(context.Background(), abortTimeout, 0, false, func() {
		c.enter()
		c.cursor.Machine.Abort()
		c.leave()
	})
	return !r.abortHung
}
