package wire

import (
	"testing"

	_ "github.com/allocheck/allocheck/internal/kinds" // every released step
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/script"
)

// Steps such as a later kind of target would declare. The first's number is also that of an operand.
const firstNew, lastNew = script.FirstExtendedOp, script.NumOps - 1

func init() {
	script.Define(map[script.Op]script.OpInfo{
		firstNew: {Word: "first-new", Role: script.Defines, Args: []script.Arg{{Name: "SIZE", Kind: script.Size}}},
		lastNew:  {Word: "last-new", Role: script.Uses},
	})
}

func TestAnExtendedOpSurvivesEncoding(t *testing.T) {
	s := script.Script{Params: script.Params{script.Capacity: 256}, Steps: []script.Step{
		{Op: firstNew, Name: 1, Args: [script.MaxArgs]uint64{1000}}, {Op: lastNew, Name: 1}, {Op: blockdef.Free, Name: 1},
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
			// Read as a varint, 0x40 0x02 is firstNew.
			for _, data := range [][]byte{{headExact, first, second, 0x02}, {headExact, first, second, 0x40, 0x02}} {
				if got := decoded(data, testVerbs); len(got) > 0 {
					t.Fatalf("%x now means %q", data, got)
				}
			}
		}
	}
	for _, n := range []uint64{uint64(blockdef.Alloc), script.NumOps + uint64(firstNew)} {
		if got := decoded(appendVarint(append([]byte{headExact}, extendedOp...), n), testVerbs); len(got) > 0 {
			t.Errorf("the extended op %d means %q", n, got)
		}
	}
}
