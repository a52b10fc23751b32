package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/script"
)

// A Rule is something that a target can get wrong.
type Rule string

var rules []Rule

// newRule declares a rule. All are declared in this package, so that any program knows every name.
func newRule(name string) Rule {
	rules = append(rules, Rule(name))
	return Rule(name)
}

// The rules of every kind of target.
var (
	RulePanic    = newRule("panic")
	RuleCrash    = newRule("crash")
	RuleHang     = newRule("hang")
	RuleValidate = newRule("validate")
	RuleAction   = newRule("action")
	RuleClose    = newRule("close")
	RuleModel    = newRule("model")
)

// The rules of heaps and ranges.
var (
	RuleOverlap   = newRule("overlap")
	RuleContent   = newRule("content")
	RuleAlignment = newRule("alignment")
	RuleShort     = newRule("short")
	RuleBounds    = newRule("bounds")
	RuleMoved     = newRule("moved")
	RuleRefusal   = newRule("refusal")
	RuleFree      = newRule("free")
	RuleFit       = newRule("fit")
	RuleRecovers  = newRule("recovers")
	RuleZeroed    = newRule("zeroed")
	RuleBadFree   = newRule("bad-free")
)

// Rules returns every rule, in order of name.
func Rules() []Rule { return slices.Sorted(slices.Values(rules)) }

func checkRules(names []Rule) error {
	for _, name := range names {
		if !slices.Contains(rules, name) {
			return fmt.Errorf("there is no rule %q to ignore; the rules are %s", name, strings.Trim(fmt.Sprint(Rules()), "[]"))
		}
	}
	return nil
}

// A Violation is a broken rule.
type Violation struct {
	Rule    Rule
	Message string
	Advice  string        // what to do if this is no bug: the promise that turns the rule off
	Names   []script.Name // the blocks at fault, for the picture
	Stack   string
}

// Broke returns a violation of the rule. It takes any, as fmt.Sprintf does.
func (r Rule) Broke(format string, args ...any) *Violation {
	return &Violation{Rule: r, Message: fmt.Sprintf(format, args...)}
}

// Under names the promise that turned the rule on.
func (v *Violation) Under(promise string) *Violation {
	v.Advice = "The promise " + promise + " turns this rule on."
	return v
}

// Blaming names the blocks at fault.
func (v *Violation) Blaming(names ...script.Name) *Violation {
	v.Names = names
	return v
}

func (v *Violation) String() string { return string(v.Rule) + ": " + v.Message }
