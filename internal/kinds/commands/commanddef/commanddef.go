// Package commanddef declares the steps and the rule of a machine whose commands the user writes.
package commanddef

import (
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps. All four commands are written "command", and differ in how many numbers follow the label.
const (
	Command0 script.Op = 136 + iota
	Command1
	Command2
	Command3
	SetArg // sets an argument past the third, for a command's calls from then on
)

// CommandOf returns the step of a command that has so many arguments.
func CommandOf(args int) script.Op { return Command0 + script.Op(min(args, int(Command3-Command0))) }

// IsCommand reports whether op runs a command.
func IsCommand(op script.Op) bool { return Command0 <= op && op <= Command3 }

func init() {
	value := script.Arg{Name: "ARG", Kind: script.Value}
	steps := map[script.Op]script.OpInfo{
		SetArg: {Word: "set-arg", Labelled: true, Generic: true, Args: []script.Arg{{Name: "INDEX", Kind: script.Index}, value}},
	}
	for op := Command0; op <= Command3; op++ {
		steps[op] = script.OpInfo{Word: "command", Labelled: true, Generic: true, Args: slices.Repeat([]script.Arg{value}, int(op-Command0))}
	}
	script.Define(steps)
}

// RuleCommand is broken by a command that returns an error.
var RuleCommand = machine.NewRule("command")
