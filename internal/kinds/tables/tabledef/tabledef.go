// Package tabledef declares the steps and rules of a zero-copy table.
package tabledef

import (
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps.
const (
	Input script.Op = 96 + iota
	Output
	Part
	CopyOnly
	Task
	Bind
	Infer
	BindFault
	BadTensor
	BadTask
	BadBind
)

// The kinds of argument that only a table has.
const (
	ArgLabel   = script.FirstOwnArgKind + iota // which label a task or a binding has
	ArgBuffers                                 // which buffers the tensors are bound to
)

func init() {
	script.Define(map[script.Op]script.OpInfo{
		Input:     {Word: "input", Role: script.Defines, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}, {Name: "OVER", Kind: script.Ref}}},
		Output:    {Word: "output", Role: script.Defines, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}, {Name: "OVER", Kind: script.Ref}}},
		Part:      {Word: "part", Role: script.Uses, Args: []script.Arg{{Name: "RELATIVE", Kind: script.Offset}}},
		CopyOnly:  {Word: "copy-only", Role: script.Uses},
		Task:      {Word: "task", Role: script.Uses, Args: []script.Arg{{Name: "LABEL", Kind: ArgLabel}, {Name: "PART", Kind: script.Index}}},
		Bind:      {Word: "bind", Args: []script.Arg{{Name: "LABEL", Kind: ArgLabel}, {Name: "BUFFERS", Kind: ArgBuffers}}},
		Infer:     {Word: "infer", Args: []script.Arg{{Name: "LABEL", Kind: ArgLabel}, {Name: "BUFFERS", Kind: ArgBuffers}}, Simpler: Bind},
		BindFault: {Word: "bind-fault", Args: []script.Arg{{Name: "LABEL", Kind: ArgLabel}, {Name: "BUFFERS", Kind: ArgBuffers}, {Name: "NTH", Kind: script.Count}}, Simpler: Bind},
		BadTensor: {Word: "bad-tensor", Role: script.Uses, Args: []script.Arg{{Name: "HOW", Kind: script.Selector}}},
		BadTask:   {Word: "bad-task", Role: script.Uses, Args: []script.Arg{{Name: "HOW", Kind: script.Selector}}},
		BadBind:   {Word: "bad-bind", Role: script.Uses, Args: []script.Arg{{Name: "HOW", Kind: script.Selector}, {Name: "BUFFERS", Kind: ArgBuffers}}},
	})
}

// The rules, beside those of a device.
var (
	RulePatch    = machine.NewRule("patch")     // an argument block holds the wrong bytes
	RuleUpload   = machine.NewRule("upload")    // a block that did not change was uploaded
	RuleOutput   = machine.NewRule("output")    // a run leaves other bytes in the buffers than the model's
	RuleBadInput = machine.NewRule("bad-input") // a bad call was accepted, had an effect, or named no tensor
)
