// Package devicedef declares the step and the rules of every target that uses a device.
package devicedef

import (
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The step that makes a call of the mock device fail.
const (
	FailNext script.Op = 46
)

func init() {
	script.Define(map[script.Op]script.OpInfo{
		FailNext: {Word: "fail-next", Args: []script.Arg{{Name: "CALL", Kind: script.Selector}, {Name: "NTH", Kind: script.Count}, {Name: "STICKY", Kind: script.Selector}}},
	})
}

// The rules. They are what the mock device reports.
var (
	RuleRace          = machine.NewRule("race")           // two accesses to the same bytes, one a write, have no order
	RuleUseAfterFree  = machine.NewRule("use-after-free") // memory, a stream or an event was used after its end
	RuleOutOfBounds   = machine.NewRule("out-of-bounds")  // an access lies outside its allocation
	RuleDoubleDestroy = machine.NewRule("double-destroy") // something was freed or destroyed twice
	RuleLeak          = machine.NewRule("leak")           // something was still there when the device closed
)
