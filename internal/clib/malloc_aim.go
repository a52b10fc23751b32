package clib

import (
	"math"
	"math/bits"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/malloc/mallocdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// Aim adds to the sizes of any heap those where C's arithmetic goes wrong.
func (m *mallocMachine) Aim(s *script.Step, i int, c machine.Choice) uint64 {
	dice := rng.New(c.N, s.Args[0])
	switch {
	case s.Op == commondef.Race:
		return m.Machine.Aim(s, i, c)
	case i == 0 && c.Aim == machine.AimTop && m.huge && !dice.OneIn(8):
		return m.aimHuge(&dice)
	case i == 0:
		m.known = *s
		if s.Op != blockdef.Realloc {
			m.known.Op = blockdef.Alloc
		}
		return m.Machine.Aim(&m.known, i, c)
	case s.Op == mallocdef.Calloc:
		return m.aimFactor(&dice, s.Args[0])
	}
	return m.aimAlignment(&dice, *s)
}

// aimHuge returns a size that wraps when a header or padding is added, that a narrower or a signed
// type cannot hold, or that takes the path for the largest blocks.
func (m *mallocMachine) aimHuge(dice *rng.Rand) uint64 {
	small := dice.Spread(0, 1<<13)
	switch dice.Intn(8) {
	case 0, 1, 2:
		return math.MaxUint - small
	case 3:
		return math.MaxInt - small
	case 4, 5:
		return (1<<[...]int{31, 32, 32, 33, 48, 48, 62, 63}[dice.Intn(8)] + small) & math.MaxUint
	case 6:
		return 1<<[...]int{31, 32}[dice.Intn(2)] - 1 - small
	}
	return 1<<(21+dice.Intn(6)) + small - dice.Below(2)*64
}

// aimFactor returns the size of calloc's elements, for a count of them.
func (m *mallocMachine) aimFactor(dice *rng.Rand, count uint64) uint64 {
	switch {
	case count > 1 && m.huge && dice.OneIn(6), count > mostFilled && !dice.OneIn(4):
		// The product just passes a power of two, so that it is small when cut to 64 bits, or to 32.
		top := uint64(math.MaxUint)
		if count < impossible && dice.OneIn(4) {
			top = min(top, impossible-1)
		}
		return top/count + 1 + dice.Below(2)*dice.Below(4)
	case dice.OneIn(64):
		return 0
	case dice.OneIn(2):
		return 1
	}
	return dice.Spread(1, min(max(m.p.MaxSize/max(count, 1), 1), 256))
}

func (m *mallocMachine) aimAlignment(dice *rng.Rand, s script.Step) uint64 {
	most := m.p.MaxAlign
	if size := s.Args[0]; size != 0 && dice.OneIn(2) {
		most = min(most, size&-size) // a size that is a multiple of its alignment has fast paths of its own
	}
	align := uint64(1) << dice.Intn(bits.Len64(most))
	switch {
	case s.Op == blockdef.Aligned:
		return align
	case dice.OneIn(12):
		return [...]uint64{align%pointerSize + 1, 3 * align, align + pointerSize, 4}[dice.Intn(4)]
	}
	return max(align, pointerSize)
}
