// Package devicedef declares the step and the rules of every target that uses a device.
package devicedef

import (
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// FailNext makes a call of the mock device fail: the NTH, counting from 1, of the mock.Call numbered CALL.
// If STICKY is odd, the device is lost from then on.
const FailNext script.Op = 46

func init() {
	script.Define(map[script.Op]script.OpInfo{
		FailNext: {Word: "fail-next", Args: []script.Arg{{Name: "CALL", Kind: script.Selector}, {Name: "NTH", Kind: script.Count}, {Name: "STICKY", Kind: script.Selector}}},
	})
}

// The rules. They are what the mock device reports.
var (
	RuleRace          = machine.NewRule("race")           // two accesses to the same bytes, one a write, have no order
	RuleUseAfterFree  = machine.NewRule("use-after-free") // a use of memory, a stream or an event is not ordered before its end
	RuleOutOfBounds   = machine.NewRule("out-of-bounds")  // an access leaves its allocation, or Free got an address where none starts
	RuleDoubleDestroy = machine.NewRule("double-destroy") // something was freed or closed twice
	RuleLeak          = commondef.RuleLeak                // memory, a stream or an event was still held when the device closed
)
