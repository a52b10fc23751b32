package wire

import (
	"testing"

	_ "github.com/allocheck/allocheck/internal/kinds" // every released step
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/script"
)

// Steps such as a later kind of target would declare. Kinds count up from 128, so these take the top.
const newDefining, newUsing script.Op = script.NumOps - 2, script.NumOps - 1

func init() {
	script.Define(map[script.Op]script.OpInfo{
		newDefining: {Word: "new-defining", Role: script.Defines, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}}},
		newUsing:    {Word: "new-using", Role: script.Uses},
	})
	// This number is also a value of an operand, which must not start to mean the step.
	if !script.FirstExtendedOp.Known() {
		script.Define(map[script.Op]script.OpInfo{script.FirstExtendedOp: {Word: "new-plain"}})
	}
}

func TestAnExtendedOpSurvivesEncoding(t *testing.T) {
	s := script.Script{Params: script.Params{script.Capacity: 256}, Steps: []script.Step{
		{Op: newDefining, Name: 1, Args: [script.MaxArgs]uint64{1000}}, {Op: newUsing, Name: 1}, {Op: blockdef.Free, Name: 1},
	}}
	if got := play(t, Encode(s), 0); !got.Equal(s) {
		t.Errorf("encoded\n%v\ndecoded\n%v", s, got)
	}
}

func TestRecordsThatDidNothingStillDoNothing(t *testing.T) {
	for first := range byte(radix) {
		if op := script.Op(first); op < script.FirstExtendedOp && op.Known() {
			continue
		}
		for second := range byte(radix) {
			// Read as a varint, 0x7E 0x03 is newDefining.
			for _, data := range [][]byte{{headExact, first, second, 0x03}, {headExact, first, second, 0x7E, 0x03}} {
				if got := decoded(data, testVerbs); len(got) > 0 {
					t.Fatalf("%x now means %q", data, got)
				}
			}
		}
	}
	for _, n := range []uint64{uint64(blockdef.Alloc), script.NumOps + uint64(newDefining)} {
		if got := decoded(appendVarint(append([]byte{headExact}, extendedOp...), n), testVerbs); len(got) > 0 {
			t.Errorf("the extended op %d means %q", n, got)
		}
	}
}
