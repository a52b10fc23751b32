package machine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/script"
)

// A Rule is something that a target can get wrong.
type Rule string

// MaxRules is the most rules that a program may declare.
const MaxRules = 128

// declared has the Index of every rule.
var declared = map[Rule]int{}

// NewRule declares a rule. It is for the initialiser of a package's variable, and panics if the
// name is taken.
func NewRule(name string) Rule {
	if _, taken := declared[Rule(name)]; taken || len(declared) == MaxRules {
		panic("machine: the rule " + name + " is declared twice, or is one more than MaxRules")
	}
	declared[Rule(name)] = len(declared)
	return Rule(name)
}

// Index returns the rule's number, which is below MaxRules and holds only within one program.
func (r Rule) Index() int { return declared[r] }

// The rules that the runner checks for every kind of target.
var (
	RulePanic = NewRule("panic")
	RuleCrash = NewRule("crash")
	RuleHang  = NewRule("hang")
)

// Rules returns every rule that this program links, in order of name.
func Rules() []Rule { return slices.Sorted(maps.Keys(declared)) }

// checkIgnored returns an error if one of the rules to ignore does not exist.
func checkIgnored(rules []Rule) error {
	for _, rule := range rules {
		if _, ok := declared[rule]; !ok {
			return fmt.Errorf("there is no rule %q to ignore; the rules are %s", rule, strings.Trim(fmt.Sprint(Rules()), "[]"))
		}
	}
	return nil
}

// A Promise is a claim of a target that turns a rule on, by the name of its field.
type Promise string

// A Violation is a broken rule.
type Violation struct {
	Rule    Rule
	Message string
	Promise Promise       // the one that turned the rule on, if any
	Advice  string        // what to do if this is no bug
	Names   []script.Name // the blocks at fault, for the picture
	Stack   string

	// Shown is a Go condition that holds after the script for as long as the bug is there, over the
	// variables that the kind's WriteCode assigns. It is empty where the calls fail by themselves.
	Shown string
	// CallsAgo, where calls outlive their steps, says whose results Shown speaks of: 0 is the last to begin.
	CallsAgo int

	// WithoutStep is set if Message quotes the step in progress. It has "the call" in that place, for a
	// user to whom the step would mean nothing.
	WithoutStep string
	// Excused is set if a Scheduler's delay may be the cause. The run is then dropped, and passes.
	Excused bool
	// LeavesGoroutines is set if each run that shows it leaves one blocked until the process ends.
	LeavesGoroutines bool
	// EndedTest is set if the target's code has called t.Skip or t.Fatal.
	EndedTest TestEnd
}

// EndedGoroutine reports whether the violation is that of a goroutine which called runtime.Goexit, but ended no test.
func (v *Violation) EndedGoroutine() bool {
	return v.Message == GoexitMessage && v.EndedTest == TestGoesOn
}

// GoexitMessage is the Message for a goroutine that has called runtime.Goexit.
const GoexitMessage = "the target ended its goroutine, as runtime.Goexit and t.Fatal do"

// A TestEnd is a way to end a Go test.
type TestEnd uint8

// The ways.
const (
	TestGoesOn TestEnd = iota
	TestSkipped
	TestFailed
)

// Broke returns a violation of the rule. It takes any, as fmt.Sprintf does.
func (r Rule) Broke(format string, args ...any) *Violation {
	return &Violation{Rule: r, Message: fmt.Sprintf(format, args...)}
}

// Under names the promise that turned the rule on.
func (v *Violation) Under(promise Promise) *Violation {
	v.Promise, v.Advice = promise, "The promise "+string(promise)+" turns this rule on."
	return v
}

// UnderUnlessAdvised is Under for a violation that has no more exact advice yet.
func (v *Violation) UnderUnlessAdvised(promise Promise) *Violation {
	if v.Advice != "" {
		return v
	}
	return v.Under(promise)
}

// Blaming names the blocks at fault.
func (v *Violation) Blaming(names ...script.Name) *Violation {
	v.Names = names
	return v
}

// ShownBy sets Shown. It takes any, as fmt.Sprintf does.
func (v *Violation) ShownBy(format string, args ...any) *Violation {
	v.Shown = fmt.Sprintf(format, args...)
	return v
}

func (v *Violation) String() string { return string(v.Rule) + ": " + v.Message }
