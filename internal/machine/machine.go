// Package machine is what a kind of target implements, and what it is given in return.
//
// A machine is one instance of a target beside the model that judges it. A kind that implements
// Target and Machine gets every engine, the shrinker, isolation and the reports. This package knows
// nothing of how scripts are made or run.
package machine

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/internal/script"
)

// A Target makes instances of the thing under test. It is safe for concurrent use.
type Target interface {
	// Spec describes the target. An error means that its description makes no sense.
	Spec() (Spec, error)
	// Open makes a fresh instance. The arguments lie in the ranges of the Spec.
	Open(env *Env, p script.Params) (Machine, error)
}

// A Spec is what is known of a target before it is opened.
type Spec struct {
	Params script.Bounds
	// Counters has at most MaxCounters. The first counts what the target granted: a search that
	// leaves it at 0 has checked nothing, which is an error.
	Counters []Counter
	// Fields names the field of the user's description that each step calls, where it has one.
	Fields map[script.Op]string
	// Ungranted says why nothing may have been granted, for a kind whose promises are not the place to look.
	Ungranted string
	// DefaultMaxSize is the limit on sizes, if the user has left it at a default that a promise can raise.
	DefaultMaxSize uint64
}

// WhyUngranted returns the advice for a search in which nothing was granted.
func (s *Spec) WhyUngranted() string {
	return cmp.Or(s.Ungranted, "look at the capacities and sizes in the promises")
}

// MaxCounters is the most counters that a Spec has.
const MaxCounters = 32

// A Counter is a state or an event that runs should reach.
type Counter struct {
	Name  string // as a pass reports it: "times full"
	Peak  bool   // the most in any run, and not the sum over runs
	Never string // what was never exercised if it stays 0; empty if that says nothing of this target

	RunsFree bool        // it speaks of goroutines that run free, and so says nothing where a scheduler has had them overlap
	Promise  Promise     // the one that Never speaks of, if any
	Needs    []script.Op // if set, Never holds only for a target that offers one of these steps
}

// SpecOf returns a target's Spec, or says why the target cannot be checked with those rules ignored.
func SpecOf(t Target, ignored []Rule) (Spec, error) {
	if t == nil {
		return Spec{}, errors.New("the Target is the zero value: make one with ForHeap, ForBuffer or another of the For functions")
	}
	spec, err := t.Spec()
	if err != nil {
		return Spec{}, err
	}
	if len(spec.Counters) == 0 || len(spec.Counters) > MaxCounters {
		return Spec{}, fmt.Errorf("a target has 1 to %d counters, not %d", MaxCounters, len(spec.Counters))
	}
	return spec, checkIgnored(ignored)
}

// A Machine is one instance of a target beside the model that judges it. One goroutine calls it at
// a time. Only Apply, Audit and Abort may call the target: the runner catches their panics and
// hangs. A panic with a *Violation reports that violation.
//
// A step comes by pointer, since a copy of one just written stalls the processor. It is the
// runner's: a machine neither changes it nor keeps the pointer.
type Machine interface {
	// Verbs lists the steps that are worth drawing, always the same for one instance. It is not empty.
	// The list may serve another instance once this one has ended, so whoever keeps it uses CloneVerbs.
	Verbs() []Verb
	// Pick chooses the name for a step that uses one, or returns 0.
	Pick(op script.Op, c Choice) script.Name
	// Aim chooses argument i of s, whose name and earlier arguments are set. c.Aim is never Exact.
	// The answer must not depend on absolute addresses or on timing.
	Aim(s *script.Step, i int, c Choice) uint64
	// Apply makes the step and judges the answer. It takes any step with any arguments, and skips
	// those that the target lacks, that its promises exclude, or whose name is not live.
	Apply(s *script.Step) (Outcome, *Violation)
	// Audit checks whatever can be checked without a step. It follows the last step of a script.
	Audit() *Violation
	// NextTeardownStep returns the next step that ends the run in good order, the last being a Close,
	// and then false. Apply must not skip it. The runner names it if it defines a name.
	NextTeardownStep() (script.Step, bool)
	// TeardownSteps estimates how many steps NextTeardownStep would return from here.
	TeardownSteps() int
	// Abort releases the instance without teardown: after a violation or a panic, or when a run is given up.
	Abort()
}

// An Outcome is what became of a step.
type Outcome uint8

// The outcomes. A skipped step made no call, and is left out of the script.
const (
	Skipped Outcome = iota
	Done
	Refused // the target said no: it is full, or empty
)
