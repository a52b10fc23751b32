// Package mallocdef declares the steps and rules that a C library's malloc family adds to those of a heap.
package mallocdef

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps.
const (
	Calloc script.Op = 120 + iota
	PosixMemalign
	ReallocNull
	FreeNull
)

func init() {
	script.Define(map[script.Op]script.OpInfo{
		Calloc:        {Word: "calloc", Role: script.Defines, Args: []script.Arg{{Name: "COUNT", Kind: script.Count}, {Name: "SIZE", Kind: script.Size}}, Simpler: blockdef.Alloc},
		PosixMemalign: {Word: "posix_memalign", Role: script.Defines, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}, {Name: "ALIGN", Kind: script.Align}}, Simpler: blockdef.Alloc},
		ReallocNull:   {Word: "realloc_null", Role: script.Defines, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}}, Simpler: blockdef.Alloc},
		FreeNull:      {Word: "free_null"},
	})
}

// The rules.
var (
	RuleReturnCode = machine.NewRule("return-code") // posix_memalign returns one thing and does another
)
