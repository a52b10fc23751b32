// Package pooldef declares the steps and rules that the device pool adds to those of a heap.
package pooldef

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps. STREAM is taken modulo the machine's three. A plain alloc uses stream 0, and a plain free the
// stream that allocated the block.
const (
	AllocOn       script.Op = 40 + iota // allocates a block and fills it on a stream
	FreeOn                              // reads a block and frees it on a stream
	UseOn                               // calls Use, and reads the block on that stream
	SyncOn                              // makes the host wait for a stream
	Trim                                // calls Trim
	TrimCancelled                       // calls Trim with a context that has ended
)

// AllocOOM is AllocOn while the device is out of memory for its next REFUSALS allocations.
const AllocOOM script.Op = 141

func init() {
	script.Define(map[script.Op]script.OpInfo{
		AllocOn:       {Word: "alloc-on", Role: script.Defines, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}, {Name: "STREAM", Kind: script.Stream}}, Simpler: blockdef.Alloc},
		AllocOOM:      {Word: "alloc-oom", Role: script.Defines, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}, {Name: "STREAM", Kind: script.Stream}, {Name: "REFUSALS", Kind: script.Count}}, Simpler: AllocOn},
		FreeOn:        {Word: "free-on", Role: script.Uses, Args: []script.Arg{{Name: "STREAM", Kind: script.Stream}}, Simpler: blockdef.Free},
		UseOn:         {Word: "use-on", Role: script.Uses, Args: []script.Arg{{Name: "STREAM", Kind: script.Stream}}},
		SyncOn:        {Word: "sync-on", Args: []script.Arg{{Name: "STREAM", Kind: script.Stream}}},
		Trim:          {Word: "trim"},
		TrimCancelled: {Word: "trim-cancelled", Simpler: Trim},
	})
}

// The rules.
var (
	RuleOverLimit = machine.NewRule("over-limit") // it holds more device memory than its limit
	RuleUntrimmed = machine.NewRule("untrimmed")  // Trim failed without cause, or left a segment that has no block
	RuleStall     = machine.NewRule("stall")      // Free, or an Alloc that a hole fits, made the host wait
)
