// Package arenadef declares the steps and rules that a bump arena adds to those of a heap.
package arenadef

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps. A count is a signed number, written in two's complement.
const (
	Words       script.Op = 56 + iota // makes COUNT values of 8 bytes
	Triples                           // makes COUNT values of 3 bytes
	Cells                             // makes COUNT values that are one pointer each
	Node                              // makes one value with pointers behind other fields
	Mark                              // saves the arena's position
	Rewind                            // goes back to a mark; one that has become invalid must be rejected
	Autorelease                       // adds a release, which panics if PANICS is odd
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
	})
}

// The rules.
var (
	RuleConsumed  = machine.NewRule("consumed")  // a refused request changed the bytes used or held
	RuleCollected = machine.NewRule("collected") // what a live value points to was collected
	RuleRelease   = machine.NewRule("release")   // a release or a deleter did not run once and in its turn, or its panic was lost
)
