package script

// The steps of a bump arena, beside Alloc, Aligned, Reset, Validate, Action and Close. A count or an
// index is a signed number, written in two's complement.
const (
	Words Op = 56 + iota
	Triples
	Cells
	Node
	Mark
	Rewind
	Autorelease
	Collect
)

// The steps of the slices in a bump arena, beside Reset and Close.
const (
	NewSlice Op = 72 + iota
	Concat
	Append
	Extend
	Insert
	InsertPart
	Replace
	ReplacePart
	Remove
	Inspect
	Own
	OwnPart
	Disown
)

func init() {
	define(map[Op]Shape{
		Words:       {Word: "words", Role: Defines, Args: []string{"COUNT"}, Simpler: Alloc},
		Triples:     {Word: "triples", Role: Defines, Args: []string{"COUNT"}, Simpler: Alloc},
		Cells:       {Word: "cells", Role: Defines, Args: []string{"COUNT"}, Simpler: Words},
		Node:        {Word: "node", Role: Defines},
		Mark:        {Word: "mark", Role: Defines},
		Rewind:      {Word: "rewind", Role: Uses},
		Autorelease: {Word: "autorelease", Role: Defines, Args: []string{"PANICS"}},
		Collect:     {Word: "collect"},

		NewSlice:    {Word: "slice", Role: Defines, Args: []string{"COUNT"}},
		Concat:      {Word: "concat", Role: Defines, Args: []string{"FIRST", "SECOND"}, Simpler: NewSlice},
		Append:      {Word: "append", Role: Uses, Args: []string{"COUNT"}},
		Extend:      {Word: "extend", Role: Uses, Args: []string{"OTHER"}, Simpler: Append},
		Insert:      {Word: "insert", Role: Uses, Args: []string{"COUNT", "AT"}, Simpler: Append},
		InsertPart:  {Word: "insert-part", Role: Uses, Args: []string{"AT", "FROM", "TO"}},
		Replace:     {Word: "replace", Role: Uses, Args: []string{"COUNT", "FROM", "TO"}, Simpler: Insert},
		ReplacePart: {Word: "replace-part", Role: Uses, Args: []string{"START", "FROM", "TO"}},
		Remove:      {Word: "remove", Role: Uses, Args: []string{"VALUE"}},
		Inspect:     {Word: "inspect", Role: Uses, Args: []string{"VALUE", "FROM", "TO"}},
		Own:         {Word: "own", Role: Uses},
		OwnPart:     {Word: "own-part", Args: []string{"FROM"}, Simpler: Disown},
		Disown:      {Word: "disown"},
	})
}
