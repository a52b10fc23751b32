package machine

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/allocheck/allocheck/internal/base/constants"
)

// An Env is what the runner lends to a machine for one run.
type Env struct {
	// Thorough asks for every check, however slow. Replays are always thorough, and must find
	// whatever the same steps find without it.
	Thorough bool
	// Picture is nil unless the run is being recorded for a report.
	Picture *PictureBuilder
	// Timeout is how long a step may take before the runner calls it a hang.
	Timeout time.Duration
	// Bubble runs a function under testing/synctest. It is nil where there is no *testing.T.
	Bubble func(func())
	// Scheduler is nil unless the run is under one. It is then in a bubble already.
	Scheduler Scheduler
	// Ignored lists the rules that the user has switched off.
	Ignored []Rule
	// Pace is nil if the run may take any time.
	Pace     Pace
	LongStep LongStep
	// Observed is nil unless the source wants to know what each step has made. A machine may ignore it.
	Observed *Observation
	// Brief, which the source may set, asks for a teardown without steps that repeat earlier ones.
	Brief bool
	// Looping is set during the later rounds of a script.Loop.
	Looping bool

	entries    []uintptr
	excused    [MaxRules]atomic.Int64
	counts     [MaxCounters]int64
	work       uint64
	heartbeats atomic.Uint64
	abandoned  bool
}

// An Observation is what a step showed of the target, beyond what the rules judge.
type Observation struct {
	Made      bool
	Capacity  uint64 // the bytes that the step's block has room for; 0 if it has none
	Place     uint64 // where that block lies
	Repeats   bool   // Place is the same whenever the same steps are made
	Footprint uint64
}

// A LongStep limits a step that repeats earlier ones thousands of times. The zero value limits nothing.
// Under any other, a teardown makes no such step.
type LongStep struct {
	Time time.Duration // one that needs more gives up, and passes
	// Haste divides its repeats. It then judges from too few, so its failure is only a guess.
	Haste uint64
}

// A Pace says what a run has time for. The runner sees to that between steps, so only a step of very
// many calls needs to ask.
type Pace interface {
	// Left returns the time until the run should have ended.
	Left() time.Duration
	// MostLive returns how many things could still be given back in that time.
	MostLive() int
}

// Ignores reports whether the user has switched rule off.
func (e *Env) Ignores(rule Rule) bool { return slices.Contains(e.Ignored, rule) }

// UnlessIgnored returns v, or counts it and returns nil if its rule is ignored. It is for rules after
// which the run can go on soundly. Any other is returned to the runner, which drops the run if it is
// ignored. Any goroutine may call it.
func (e *Env) UnlessIgnored(v *Violation) *Violation {
	if !e.Ignores(v.Rule) {
		return v
	}
	e.excused[v.Rule.Index()].Add(1)
	return nil
}

// TakeIgnored returns how often UnlessIgnored has let rule pass since the last call.
func (e *Env) TakeIgnored(rule Rule) int64 { return e.excused[rule.Index()].Swap(0) }

// Count adds n to a counter of the Spec.
func (e *Env) Count(counter int, n int) { e.counts[counter] += int64(n) }

// Peak raises a counter of the Spec to n.
func (e *Env) Peak(counter int, n int) { e.counts[counter] = max(e.counts[counter], int64(n)) }

// AddWork records work beyond that of an everyday step, in units of one byte written. A generated
// run ends when it has done its share, which keeps runs short without consulting a clock.
func (e *Env) AddWork(work uint64) { e.work += work }

// Heartbeat tells the watchdog that a long step is making progress. Any goroutine may call it.
func (e *Env) Heartbeat() { e.heartbeats.Add(1) }

// Abandon says that the machine has left behind a goroutine which may still use it and this Env.
// The runner then touches neither again, and does not call Abort.
func (e *Env) Abandon() { e.abandoned = true }

// Begin is how the runner starts a run: it sets the counters and the work to 0.
func (e *Env) Begin(thorough bool) {
	e.Thorough, e.counts, e.work, e.Observed, e.Brief, e.Looping = thorough, [MaxCounters]int64{}, 0, nil, false, false
}

// WantsCode reports whether the machine should call NoteCode as it opens.
func (e *Env) WantsCode() bool { return e.entries == nil }

// NoteCode says where the target's code is: in the function that opens it, and in the fields of what that
// returns. Their types differ by kind, hence any.
func (e *Env) NoteCode(functions ...any) {
	e.entries = append([]uintptr{}, constants.Entries(functions...)...)
}

// NoteAddresses is NoteCode for functions in C.
func (e *Env) NoteAddresses(functions []uintptr) { e.entries = append([]uintptr{}, functions...) }

// Code returns the addresses of those functions.
func (e *Env) Code() []uintptr { return e.entries }

// Counts returns the run's counters.
func (e *Env) Counts() *[MaxCounters]int64 { return &e.counts }

// Work returns the sum of the run's calls of AddWork.
func (e *Env) Work() uint64 { return e.work }

// Heartbeats returns how often Heartbeat has been called. Any goroutine may call it.
func (e *Env) Heartbeats() uint64 { return e.heartbeats.Load() }

// Abandoned reports whether Abandon has been called.
func (e *Env) Abandoned() bool { return e.abandoned }
