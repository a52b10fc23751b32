// Package arenadef declares the steps and rules that a bump arena adds to those of a heap.
package arenadef

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps. A count is a signed number, written in two's complement.
const (
	Words script.Op = 56 + iota
	Triples
	Cells
	Node
	Mark
	Rewind
	Autorelease
	Collect
)

func init() {
	script.Define(map[script.Op]script.OpInfo{
		Words:       {Word: "words", Role: script.Defines, Args: []script.Arg{{Name: "COUNT", Kind: script.Count}}, Simpler: blockdef.Alloc},
		Triples:     {Word: "triples", Role: script.Defines, Args: []script.Arg{{Name: "COUNT", Kind: script.Count}}, Simpler: blockdef.Alloc},
		Cells:       {Word: "cells", Role: script.Defines, Args: []script.Arg{{Name: "COUNT", Kind: script.Count}}, Simpler: Words},
		Node:        {Word: "node", Role: script.Defines},
		Mark:        {Word: "mark", Role: script.Defines},
		Rewind:      {Word: "rewind", Role: script.Uses},
		Autorelease: {Word: "autorelease", Role: script.Defines, Args: []script.Arg{{Name: "PANICS", Kind: script.Selector}}},
		Collect:     {Word: "collect"},
	})
}

// The rules.
var (
	RuleConsumed  = machine.NewRule("consumed")  // a refused request took something
	RuleCollected = machine.NewRule("collected") // what a value in the arena points to was collected
	RuleRelease   = machine.NewRule("release")   // a release or a deleter did not run once, in its turn
)
