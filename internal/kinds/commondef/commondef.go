// Package commondef declares the steps and rules that any kind of target may use.
package commondef

import (
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps.
const (
	Validate script.Op = 7 + iota
	Action
	Race
	Close
)

// The steps that call nothing of the target.
const (
	Collect script.Op = 63  // runs the collector
	Wait    script.Op = 240 // lets virtual time pass
)

// RaceArgs returns the arguments of a step that runs goroutines against each other. After effort
// rounds, it seldom misses a failure that it can show.
func RaceArgs(effort uint64) []script.Arg {
	return []script.Arg{
		{Name: "GOROUTINES", Kind: script.Goroutines},
		{Name: "ROUNDS", Kind: script.Rounds, Effort: effort},
		{Name: "SEED", Kind: script.RandomSeed},
	}
}

func init() {
	script.Define(map[script.Op]script.OpInfo{
		Validate: {Word: "validate", Validates: true},
		Action:   {Word: "action", Labelled: true, Args: []script.Arg{{Name: "ARG", Kind: script.Value}}},
		Race:     {Word: "race", Args: RaceArgs(512)},
		Close:    {Word: "close"},
		Collect:  {Word: "collect"},
		Wait:     {Word: "wait", Args: []script.Arg{{Name: "DURATION", Kind: script.Duration}}},
	})
}

// The rules.
var (
	RuleValidate = machine.NewRule("validate") // the target's own consistency check returned an error
	RuleAction   = machine.NewRule("action")   // an Action returned an error
	RuleClose    = machine.NewRule("close")    // Close returned an error
	RuleModel    = machine.NewRule("model")    // an answer differs from the model's, and no other rule says how
	RuleLeak     = machine.NewRule("leak")     // something that was given back, or should have been, is still held
)
