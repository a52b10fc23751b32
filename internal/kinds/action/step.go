package action

import (
	"cmp"
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps that run the user's own code, for a kind whose actions take an amount: queues, buffers and
// semaphores.

// ordinaryArg is the largest argument that is drawn for an action with no Max.
const ordinaryArg = 1024

// For returns the action that a step calls, or nil if there is none, or its Max excludes the argument.
func For(actions []Action, s *script.Step) *Action {
	if a := Find(actions, s.Label); a != nil && (a.Max == 0 || s.Args[0] <= a.Max) {
		return a
	}
	return nil
}

// AppendVerbs adds a verb for each action.
func AppendVerbs(verbs []machine.Verb, actions []Action, capacity uint64) []machine.Verb {
	for _, a := range actions {
		small := slices.Compact([]uint64{0, 1, cmp.Or(a.Max, capacity)})
		v := machine.Verb{Op: commondef.Action, Label: a.Name, Weight: 9, Max: machine.Limits{cmp.Or(a.Max, ordinaryArg)}, Small: machine.Samples{small}}
		if a.Resets {
			v.Flow, v.Weight = machine.Clears, 4
		}
		verbs = append(verbs, v)
	}
	return verbs
}

// Aim chooses the argument of an action, which may be nil.
func Aim(a *Action, c machine.Choice, capacity uint64) uint64 {
	switch {
	case a != nil && a.Max != 0:
		return c.Within(a.Max)
	case c.Aim > machine.AimTop:
		return c.Within(capacity)
	}
	return c.Within(ordinaryArg)
}

// Run calls an action.
func Run(a *Action, arg uint64) *machine.Violation {
	if err := a.Run(arg); err != nil {
		return commondef.RuleAction.Broke("%s(%d): %v", a.Name, arg, err).ShownBy("err != nil")
	}
	return nil
}

// Validate calls a target's Validate, if it has one.
func Validate(env *machine.Env, validate func() error) *machine.Violation {
	return call(env, commondef.RuleValidate, validate)
}

// Close calls a target's Close, if it has one.
func Close(env *machine.Env, closeTarget func() error) *machine.Violation {
	return call(env, commondef.RuleClose, closeTarget)
}

func call(env *machine.Env, rule machine.Rule, f func() error) *machine.Violation {
	if f == nil {
		return nil
	}
	if err := f(); err != nil {
		return env.UnlessIgnored(rule.Broke("%v", err).ShownBy("err != nil"))
	}
	return nil
}
