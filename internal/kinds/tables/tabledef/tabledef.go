// Package tabledef declares the steps and rules of a zero-copy table.
package tabledef

import (
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps. LABEL 0 is no label, and HOW chooses what is wrong with a bad call.
const (
	Input     script.Op = 96 + iota // declares an input; unless OVER is 0, at that tensor or part, counting from 1
	Output                          // the same for an output
	Part                            // adds a part that runs from RELATIVE to the tensor's end
	CopyOnly                        // declares that the tensor's slots must not be patched
	Task                            // adds a task that reads an input or writes an output; PART 0 is the whole
	Bind                            // calls Bind
	Infer                           // fills the inputs, binds, runs the tasks, finishes, and compares with the model
	BindFault                       // calls Bind while a device call fails, the NTH counting from 0
	BadTensor                       // tries to make a table with an invalid tensor
	BadTask                         // tries to register an invalid task
	BadBind                         // tries to bind invalid buffers
)

// The kinds of argument that only a table has.
const (
	ArgLabel   = script.FirstOwnArgKind + iota // which label a task or a binding has
	ArgBuffers                                 // bit i chooses the buffer of tensor i, and the bit after those passes inputs in place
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
	RuleOutput   = machine.NewRule("output")    // after a run, an output differs from the model's, or an input has changed
	RuleBadInput = machine.NewRule("bad-input") // a bad call was accepted, submitted work, or did not name its tensor
)
