// Package queuedef declares the steps and rules of queues.
package queuedef

import (
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps. One whose word ends in -and is made together with the next, so that no waiter is given
// time to run between them.
const (
	TryPush script.Op = 16 + iota
	TryPop
	Push
	Pop
	Cancel
	PushCancelled
	PopCancelled
	PushAnd
	PopAnd
	CancelAnd
	Len
	Burst
	CloseRace
)

func init() {
	script.Define(map[script.Op]script.OpInfo{
		TryPush:       {Word: "try-push"},
		TryPop:        {Word: "try-pop"},
		Push:          {Word: "push", Role: script.Defines},
		Pop:           {Word: "pop", Role: script.Defines},
		Cancel:        {Word: "cancel", Role: script.Uses},
		PushCancelled: {Word: "push-cancelled", Simpler: TryPush},
		PopCancelled:  {Word: "pop-cancelled", Simpler: TryPop},
		PushAnd:       {Word: "push-and", Simpler: TryPush},
		PopAnd:        {Word: "pop-and", Simpler: TryPop},
		CancelAnd:     {Word: "cancel-and", Role: script.Uses, Simpler: Cancel},
		Len:           {Word: "len"},
		Burst:         {Word: "burst", Args: commondef.RaceArgs(64)},
		CloseRace:     {Word: "close-race", Args: commondef.RaceArgs(512)},
	})
}

// The rules.
var (
	RuleOrder        = machine.NewRule("order")        // an item came out before an older one
	RuleLost         = machine.NewRule("lost")         // an item that went in does not come out
	RulePhantom      = machine.NewRule("phantom")      // an item came out twice, or never went in
	RuleFull         = machine.NewRule("full")         // a push was refused while there was room
	RuleOverfull     = machine.NewRule("overfull")     // a push was accepted while there was none
	RuleLen          = machine.NewRule("len")          // Len is not the number of items
	RuleError        = machine.NewRule("error")        // a call on an open queue failed, its context still live
	RuleWakeup       = machine.NewRule("wakeup")       // a call waits, with nothing to wait for
	RuleCancel       = machine.NewRule("cancel")       // a call waits after its context has ended
	RuleClosed       = machine.NewRule("closed")       // after Close, a push succeeds or a pop withholds an item
	RuleLinearizable = machine.NewRule("linearizable") // no order of some overlapping calls explains their results
)
