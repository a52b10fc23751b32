// Package batchdef declares the steps and rules that the device queue adds to those of any queue.
package batchdef

import (
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps. Stream 0 is a consumer that the host waits for.
const (
	Front script.Op = 29 + iota
	TryFront
	Take
	TryTake
	EndLease
	Misfit
	Elapse
	FreeQueue
)

func init() {
	script.Define(map[script.Op]script.OpInfo{
		Front:     {Word: "front", Args: []script.Arg{{Name: "STREAM", Kind: script.Stream}}},
		TryFront:  {Word: "try-front", Args: []script.Arg{{Name: "STREAM", Kind: script.Stream}}, Simpler: Front},
		Take:      {Word: "take", Role: script.Defines, Args: []script.Arg{{Name: "STREAM", Kind: script.Stream}}},
		TryTake:   {Word: "try-take", Role: script.Defines, Args: []script.Arg{{Name: "STREAM", Kind: script.Stream}}, Simpler: Take},
		EndLease:  {Word: "end-lease", Role: script.Uses},
		Misfit:    {Word: "push-misfit", Args: []script.Arg{{Name: "KIND", Kind: script.Selector}}},
		Elapse:    {Word: "elapse", Args: []script.Arg{{Name: "WORK", Kind: script.Count}}},
		FreeQueue: {Word: "free-queue"},
	})
}

// The rules.
var (
	RuleHostBuffer = machine.NewRule("host-buffer") // a pushed buffer was released too early, twice or never
	RuleBatch      = machine.NewRule("batch")       // a consumer got other tensors or bytes than were pushed
)
