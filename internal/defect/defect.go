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
	Shortest int                // steps in the shortest script known to show it
	Longer   map[props.Rule]int // the same for the rules that need more steps, since shrinking keeps the rule
	Racy     bool               // it needs goroutines to collide, and the race detector objects to it
	Fatal    bool               // it can kill or wedge the process, so it is checked only in isolation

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
