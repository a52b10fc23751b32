// Package defect holds known bugs, as proof that the harness finds them.
//
// Each is a mistake that a programmer would make: one method replaced in a small, complete base
// that itself passes, corrupting real state. A base calls its own methods through a field called self, so
// a type that embeds the base and replaces a method changes it everywhere. Each file NAME_defects.go
// registers the defects of one base.
package defect

import (
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/props"
)

// A Defect is a target with one bug.
type Defect struct {
	Name     string // without the prefix "defect/"
	About    string // the mistake, in a line
	Target   props.Target
	Rules    []props.Rule       // the rules that it can be caught by; with just one, no other rule sees it
	Shortest int                // lines in the shortest script known to show it, of which a loop is one
	Longer   map[props.Rule]int // the same for the rules that need more steps, since shrinking keeps the rule
	Racy     bool               // it needs goroutines to collide, and the race detector objects to it
	Narrow   bool               // its race shows reliably only under Interleave
	Fatal    bool               // it can kill or wedge the process, so it is checked only in isolation
	Deep     bool               // it lies at an odd threshold or after a long history, so only the scoreboard's --deep searches for it

	NeedsCoverage bool // it is Deep, and within reach only where package deep has coverage counters

	Allocator *Allocator // the description behind Target, for a plain allocator
	Queue     *Queue     // the same, for a plain queue

	// Open is the function that Target was described with, if users can describe its kind. The
	// statements of Failure.Code call it. Its type differs by kind, hence any.
	Open any
	Base string // the name of its base
}

// newDefect returns a defect whose target is no plain allocator or queue.
func newDefect(target props.Target, name string, shortest int, about string, rules ...machine.Rule) Defect {
	d := Defect{Name: name, About: about, Target: target, Shortest: shortest}
	for _, rule := range rules {
		d.Rules = append(d.Rules, props.Rule(rule))
	}
	return d
}

func wrapTarget(t machine.Target) props.Target { return props.Target(handle.Wrap(t)) }

// longer notes that it takes more steps to break one of a defect's rules.
func (d Defect) longer(rule props.Rule, steps int) Defect {
	d.Longer = map[props.Rule]int{rule: steps}
	return d
}

// narrow marks a race whose window is a few instructions, which goroutines that run free may never hit. So
// its Shortest counts single calls, a cancellation among them, where that of another race counts one step.
func (d Defect) narrow() Defect {
	d.Racy, d.Narrow = true, true
	return d
}

func (d Defect) deep() Defect {
	d.Deep = true
	return d
}

func (d Defect) needsCoverage() Defect {
	d.Deep, d.NeedsCoverage = true, true
	return d
}

// fewestCalls has the racy defects that need more than two calls under a scheduler, and are not Narrow. Their
// Shortest counts a race as one step.
var fewestCalls = map[string]int{
	"buffer-busy-looks-empty": 3, "queue-frees-cell-early": 3, "queue-full-and-empty": 4, "queue-push-outruns-close": 3, "racing-frees": 5,
}

// FewestCalls returns the steps in the shortest script known to show a racy defect under a scheduler.
func (d Defect) FewestCalls() int { return max(d.Shortest, fewestCalls[d.Name], 2) }

// ShortestFor returns the steps in the shortest script known to break a rule.
func (d Defect) ShortestFor(rule props.Rule) int { return max(d.Shortest, d.Longer[rule]) }

// A Base is the correct target that some defects are made from.
type Base struct {
	Name   string
	Target props.Target

	Allocator *Allocator // as in a Defect
	Queue     *Queue
	Open      any
}

var (
	defects []Defect
	bases   []Base
)

// register adds a base and its defects. Files call it from init.
func register(base Base, ofBase ...Defect) {
	bases = append(bases, base)
	for _, d := range ofBase {
		d.Base = base.Name
		defects = append(defects, d)
	}
}

// All returns the defects, in order of name.
func All() []Defect {
	return slices.SortedFunc(slices.Values(defects), func(a, b Defect) int { return strings.Compare(a.Name, b.Name) })
}

// Bases returns the bases, all of which must pass.
func Bases() []Base { return slices.Clone(bases) }
