// Package blockdef declares the steps and rules of heaps and ranges. Other kinds of allocator use
// them too, where the meaning carries over.
package blockdef

import (
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps.
const (
	Alloc script.Op = 1 + iota
	Aligned
	Realloc
	Free
	Refree
	Reset
)

// The steps that only heaps and ranges have.
const (
	ReallocAligned script.Op = 128 + iota
	// AllocAt counts its OFFSET from Base, so that a script holds wherever the region lies. One below
	// Base wraps round.
	AllocAt
	// Repeat makes a cycle of the STEPS steps before it, and goes round it COUNT times.
	Repeat
)

// These are Alloc and Realloc past the limit on real memory. Those two skip such sizes, and stored fuzz inputs hold them.
const (
	AllocHuge script.Op = 241 + iota
	ReallocHuge
)

func init() {
	script.Define(map[script.Op]script.OpInfo{
		Alloc:   {Word: "alloc", Role: script.Defines, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}}},
		Aligned: {Word: "aligned", Role: script.Defines, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}, {Name: "ALIGN", Kind: script.Align}}, Simpler: Alloc},
		Realloc: {Word: "realloc", Role: script.Uses, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}}, Simpler: Free},
		Free:    {Word: "free", Role: script.Uses},
		Refree:  {Word: "refree", Role: script.Uses},
		Reset:   {Word: "reset"},

		ReallocAligned: {Word: "realloc-aligned", Role: script.Uses, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}, {Name: "ALIGN", Kind: script.Align}}, Simpler: Realloc},
		AllocAt:        {Word: "alloc-at", Role: script.Defines, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}, {Name: "OFFSET", Kind: script.Offset}}, Simpler: Alloc},
		Repeat:         {Word: "repeat", Args: []script.Arg{{Name: "STEPS", Kind: script.Count}, {Name: "COUNT", Kind: script.Rounds}}},

		AllocHuge:   {Word: "alloc-huge", Role: script.Defines, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}}, Simpler: Alloc},
		ReallocHuge: {Word: "realloc-huge", Role: script.Uses, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}}, Simpler: Realloc},
	})
}

// The rules.
var (
	RuleOverlap   = machine.NewRule("overlap")   // two live blocks share a byte
	RuleContent   = machine.NewRule("content")   // a live block's bytes changed, or Realloc lost them
	RuleAlignment = machine.NewRule("alignment") // a block is not aligned as asked or promised
	RuleShort     = machine.NewRule("short")     // a block is shorter than asked
	RuleBounds    = machine.NewRule("bounds")    // a block lies outside the region, or past the capacity
	RuleMoved     = machine.NewRule("moved")     // a live block's offset changed by itself, or AllocAt gave another
	RuleRefusal   = machine.NewRule("refusal")   // a request was refused without Bounded, or with another error than Full
	RuleFree      = machine.NewRule("free")      // Free rejected a live block
	RuleFit       = machine.NewRule("fit")       // the wrong hole, or a refusal while one fits
	RuleRecovers  = machine.NewRule("recovers")  // emptied, it refuses what it granted when new
	RuleZeroed    = machine.NewRule("zeroed")    // a new block is not zero
	RuleBadFree   = machine.NewRule("bad-free")  // a second Free returned no error
)

// The promises that turn a rule or a counter on, each named for its field of blocks.Promises.
const (
	PromiseBounded           machine.Promise = "Bounded"
	PromiseRecovers          machine.Promise = "Recovers"
	PromiseFit               machine.Promise = "Fit"
	PromiseAlign             machine.Promise = "Align"
	PromiseReallocKeepsAlign machine.Promise = "ReallocKeepsAlign"
	PromiseZeroed            machine.Promise = "Zeroed"
	PromiseOwnsCap           machine.Promise = "OwnsCap"
	PromiseRejectsBadFree    machine.Promise = "RejectsBadFree"
	PromiseConcurrent        machine.Promise = "Concurrent"
	PromiseFull              machine.Promise = "Full"
	PromiseTimed             machine.Promise = "Timed"
)
