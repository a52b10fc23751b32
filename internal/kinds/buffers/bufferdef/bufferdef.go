// Package bufferdef declares the steps of byte streams, and the one rule that they have beside those of
// queues and "content".
package bufferdef

import (
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The steps. Those that add bytes name them, for the picture.
const (
	Write script.Op = 152 + iota
	Read
	WriteByte
	ReadByte
	Discard
	Peek
	ReadFrom // a reader of SIZE bytes, in pieces of PIECE unless that is 0, that behaves as the bits of HOW say
	WriteTo  // a writer that takes SIZE bytes and then fails
)

func init() {
	size := script.Arg{Name: "SIZE", Kind: script.Size}
	script.Define(map[script.Op]script.OpInfo{
		Write:     {Word: "write", Role: script.Defines, Args: []script.Arg{size}},
		Read:      {Word: "read", Args: []script.Arg{size}},
		WriteByte: {Word: "write-byte", Role: script.Defines},
		ReadByte:  {Word: "read-byte"},
		Discard:   {Word: "discard", Args: []script.Arg{size}, Simpler: Read},
		Peek:      {Word: "peek", Args: []script.Arg{size}, Simpler: Read},
		ReadFrom: {
			Word: "read-from", Role: script.Defines, Simpler: Write,
			Args: []script.Arg{size, {Name: "PIECE", Kind: script.Count}, {Name: "HOW", Kind: script.Selector}},
		},
		WriteTo: {Word: "write-to", Args: []script.Arg{size}, Simpler: Read},
	})
}

// RuleCount says that a call's count is not the number of bytes that it moved, or is short with no error.
var RuleCount = machine.NewRule("count")
