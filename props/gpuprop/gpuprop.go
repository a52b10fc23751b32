// Package gpuprop checks anyone's stream-ordered pool of device memory, on the mock device.
//
// The check is a correct user of the pool on three streams. It fills each block as it gets it, and leaves
// a kernel reading it when it is freed. So any reuse that the pool fails to order is a race, which
// package gpu/mock reports whether or not the bytes came out wrong.
//
// Where blocks go, how they are aligned, when the pool grows or refuses, and whether it makes the host wait
// are all the pool's own affair.
package gpuprop

import (
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/pools"
	"github.com/allocheck/allocheck/props"
)

// The rules of a pool, beside those of every target and [props.RuleOverlap], [props.RuleContent] and
// [props.RuleFree].
const (
	RuleRace          props.Rule = "race"           // nothing orders two accesses to a byte, one of them a write
	RuleUseAfterFree  props.Rule = "use-after-free" // memory went back to the device before its work had finished
	RuleOutOfBounds   props.Rule = "out-of-bounds"  // a block leaves the device's allocation, or lies in none
	RuleDoubleDestroy props.Rule = "double-destroy" // memory, a stream or an event was released twice
	RuleLeak          props.Rule = "leak"           // after Close, the pool still holds one of those
	RuleUntrimmed     props.Rule = "untrimmed"      // Trim returned an error
)

// A Pool is one instance of a stream-ordered pool. A nil field is an operation that it lacks.
//
// Alloc and Free are required, and Free gets the stream of Alloc. Use says that another stream has work on
// a block, which Free must wait for. Trim, Validate and Close are the other operations. [pools.UserPool]
// describes each field.
type Pool = pools.UserPool

// ForPool describes a pool. open makes a fresh instance for each run, on a fresh device that it must not
// close. A description that makes no sense is reported when the target is first checked.
func ForPool(open func(d gpu.Device) (Pool, error)) props.Target {
	return props.Target(handle.Wrap(pools.UserTarget{New: open}))
}
