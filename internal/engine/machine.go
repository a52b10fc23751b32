// Package engine runs scripts against targets, generates them, and shrinks the ones that fail.
//
// It knows nothing about blocks or queues. A kind of target implements Target and Machine, and so
// gets every source of steps, the shrinker and the reports.
package engine

import (
	"slices"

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
	Params [len(script.Params{})]Range // the zero Range for an argument that the target lacks
	Marks  []Mark                      // at most MaxMarks; a search that never counts Marks[0] is an error
}

// A Range is the multiples of Step from Min to Max, which are such multiples themselves.
type Range struct{ Min, Max, Step uint64 }

// Clamp returns the value of the range nearest below v, or Min.
func (r Range) Clamp(v uint64) uint64 {
	v = min(max(v, r.Min), r.Max)
	return v - v%max(r.Step, 1)
}

// Clamp brings a script's arguments into the target's ranges.
func (s *Spec) Clamp(p script.Params) script.Params {
	if p[script.Capacity] == 0 {
		p[script.Capacity] = s.Params[script.Capacity].Max
	}
	for i, r := range s.Params {
		p[i] = r.Clamp(p[i])
	}
	return p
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
	// Wind returns the next step that ends the run in good order, the last being a Close, and then
	// false. Apply must not skip it. The runner names it if it defines a name.
	Wind() (script.Step, bool)
	// Owed estimates how many steps Wind would return from here.
	Owed() int
	// Abort releases the instance after a violation or a panic, or when a run is given up, in place of the rest of Wind.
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

// A Verb is a step that a machine offers.
type Verb struct {
	Op     script.Op
	Label  string
	Flow   Flow
	Weight int                      // how common it is, where 100 is an everyday step
	Costly bool                     // as slow as hundreds of steps, so few runs have it
	Chancy bool                     // what it shows depends on how goroutines are scheduled, as with every Costly one
	Max    [script.MaxArgs]uint64   // the largest ordinary value of each argument
	Small  [script.MaxArgs][]uint64 // the values that an exhaustive check tries; with none for an argument it leaves the verb out
}

func (v *Verb) chancy() bool { return v.Chancy || v.Costly }

// CloneVerbs returns a copy that shares no memory with the machine.
func CloneVerbs(verbs []Verb) []Verb {
	verbs = slices.Clone(verbs)
	for i := range verbs {
		for j, small := range verbs[i].Small {
			verbs[i].Small[j] = slices.Clone(small)
		}
	}
	return verbs
}

// A Flow is the way in which a step moves its target, so that runs can aim at full and empty.
type Flow uint8

// The flows.
const (
	Keeps Flow = iota
	Fills
	Drains
	Clears
)
