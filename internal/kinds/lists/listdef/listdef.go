// Package listdef declares the steps of the slices in a bump arena.
package listdef

import "github.com/allocheck/allocheck/internal/script"

// The steps. COUNT is a number of new values. An index into a slice is a signed number, written in two's
// complement, and counts from the end if it is negative. Other slices are given by position, oldest first.
const (
	NewSlice    script.Op = 72 + iota // makes a slice of new values
	Concat                            // makes a slice of two others, with a new value between them
	Append                            // appends new values
	Extend                            // appends another slice, or the same one
	Insert                            // inserts new values at AT
	InsertPart                        // inserts the slice's own [FROM:TO] at AT
	Replace                           // replaces [FROM:TO] with new values
	ReplacePart                       // replaces [FROM:TO] with the slice's own [START:]
	Remove                            // removes the first element that equals VALUE
	Inspect                           // makes every reading call on [FROM:TO], searching for VALUE
	Own                               // sets the machine's one Owned to a copy of the slice
	OwnPart                           // sets the Owned to its own [FROM:], where FROM is unsigned and cut to its length
	Disown                            // releases the Owned
)

func init() {
	script.Define(map[script.Op]script.OpInfo{
		NewSlice:    {Word: "slice", Role: script.Defines, Args: []script.Arg{{Name: "COUNT", Kind: script.Count}}},
		Concat:      {Word: "concat", Role: script.Defines, Args: []script.Arg{{Name: "FIRST", Kind: script.Ref}, {Name: "SECOND", Kind: script.Ref}}, Simpler: NewSlice},
		Append:      {Word: "append", Role: script.Uses, Args: []script.Arg{{Name: "COUNT", Kind: script.Count}}},
		Extend:      {Word: "extend", Role: script.Uses, Args: []script.Arg{{Name: "OTHER", Kind: script.Ref}}, Simpler: Append},
		Insert:      {Word: "insert", Role: script.Uses, Args: []script.Arg{{Name: "COUNT", Kind: script.Count}, {Name: "AT", Kind: script.Index}}, Simpler: Append},
		InsertPart:  {Word: "insert-part", Role: script.Uses, Args: []script.Arg{{Name: "AT", Kind: script.Index}, {Name: "FROM", Kind: script.Index}, {Name: "TO", Kind: script.EndIndex}}},
		Replace:     {Word: "replace", Role: script.Uses, Args: []script.Arg{{Name: "COUNT", Kind: script.Count}, {Name: "FROM", Kind: script.Index}, {Name: "TO", Kind: script.EndIndex}}, Simpler: Insert},
		ReplacePart: {Word: "replace-part", Role: script.Uses, Args: []script.Arg{{Name: "START", Kind: script.Index}, {Name: "FROM", Kind: script.Index}, {Name: "TO", Kind: script.EndIndex}}},
		Remove:      {Word: "remove", Role: script.Uses, Args: []script.Arg{{Name: "VALUE", Kind: script.Value}}},
		Inspect:     {Word: "inspect", Role: script.Uses, Args: []script.Arg{{Name: "VALUE", Kind: script.Value}, {Name: "FROM", Kind: script.Index}, {Name: "TO", Kind: script.EndIndex}}},
		Own:         {Word: "own", Role: script.Uses},
		OwnPart:     {Word: "own-part", Args: []script.Arg{{Name: "FROM", Kind: script.Index}}, Simpler: Disown},
		Disown:      {Word: "disown"},
	})
}
