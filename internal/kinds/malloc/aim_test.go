package malloc

import (
	"math/bits"
	"testing"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/malloc/mallocdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// aimsAtOp stands in for the machine for heaps, and answers with the op that it was asked about.
type aimsAtOp struct{ machine.Machine }

func (aimsAtOp) Aim(s *script.Step, _ int, _ machine.Choice) uint64 { return uint64(s.Op) }

func TestAimingASizeLeavesTheStepWhatItIs(t *testing.T) {
	m := &mallocMachine{Machine: aimsAtOp{}}
	for _, op := range []script.Op{mallocdef.Calloc, blockdef.Aligned, mallocdef.PosixMemalign, mallocdef.ReallocNull} {
		s := script.Step{Op: op}
		if asked := script.Op(m.Aim(&s, 0, machine.Choice{Aim: machine.AimPlain})); asked != blockdef.Alloc || s.Op != op {
			t.Errorf("%v was aimed as %v, and became %v", op, asked, s.Op)
		}
	}
}

func TestHugeSizesReachEveryMagnitude(t *testing.T) {
	rand, seen := rng.New(1, 0), map[int]bool{}
	for range 20_000 {
		seen[bits.Len64(new(mallocMachine).aimHuge(&rand))] = true
	}
	for length := 22; length <= min(48, bits.UintSize); length++ {
		if !seen[length] {
			t.Errorf("no size has %d bits", length)
		}
	}
}
