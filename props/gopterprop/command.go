package gopterprop

import (
	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/commands"

	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/generate/loops"
)

// A command plays one loop. Any loop is valid in any state.
type command struct {
	list *commandList
	loop loops.Loop
}

// Run reports whether all is well so far. gopter goes on after a failure, and the session then
// ignores it.
func (c command) Run(system commands.SystemUnderTest) commands.Result {
	session := system.(*bridge.Session)
	if session == nil {
		return true
	}
	session.Do(c.loop)
	return !session.Failed()
}

func (command) PreCondition(commands.State) bool { return true }

func (command) NextState(s commands.State) commands.State { return s }

func (command) PostCondition(_ commands.State, well commands.Result) *gopter.PropResult {
	if well.(bool) {
		return &gopter.PropResult{Status: gopter.PropTrue}
	}
	return &gopter.PropResult{Status: gopter.PropFalse}
}

func (c command) String() string { return "(" + c.loop.Describe(c.list.state.verbs) + ")" }

// shrink is the gopter.Shrinker of commands, whose signature calls for any.
func (l *commandList) shrink(value any) gopter.Shrink {
	simpler := value.(command).loop.Simpler()
	return func() (any, bool) {
		if len(simpler) == 0 || l.shouldStop() {
			return nil, false
		}
		next := command{l, simpler[0]}
		simpler = simpler[1:]
		return next, true
	}
}
