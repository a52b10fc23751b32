package malloc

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
	rand := rng.New(c.N, s.Args[0])
	switch kind := s.Op.ArgKind(i); {
	case s.Op == commondef.Race:
		return m.Machine.Aim(s, i, c)
	case kind == script.Align:
		return m.aimAlignment(&rand, *s)
	case s.Op == mallocdef.Calloc && kind == script.Size:
		return m.aimElementSize(&rand, s.Args[0])
	case c.Aim == machine.AimTop && m.huge && !rand.OneIn(8):
		return m.aimHuge(&rand)
	}
	// What is left is a size or calloc's count, which the machine for heaps aims as a size.
	m.heapStep = *s
	if s.Op != blockdef.Realloc {
		m.heapStep.Op = blockdef.Alloc
	}
	return m.Machine.Aim(&m.heapStep, 0, c)
}

// aimHuge returns a size that wraps when a header or padding is added, that a narrower or a signed
// type cannot hold, or that takes the path for the largest blocks.
func (m *mallocMachine) aimHuge(rand *rng.Rand) uint64 {
	small := rand.Spread(0, 1<<13)
	switch rand.Intn(8) {
	case 0, 1, 2:
		return math.MaxUint - small
	case 3:
		return math.MaxInt - small
	case 4, 5:
		return (1<<[...]int{31, 32, 32, 33, 48, 48, 62, 63}[rand.Intn(8)] + small) & math.MaxUint
	case 6:
		return 1<<[...]int{31, 32}[rand.Intn(2)] - 1 - small
	}
	power := 21 + rand.Intn(6)
	if rand.OneIn(4) { // seldom, since some libraries fill what they grant
		power = 27 + rand.Intn(21)
	}
	return (1<<power + small - rand.Below(2)*64) & math.MaxUint
}

// aimElementSize returns the size of calloc's elements, for a count of them.
func (m *mallocMachine) aimElementSize(rand *rng.Rand, count uint64) uint64 {
	switch {
	case count > 1 && m.huge && rand.OneIn(6), count > mostFilled && !rand.OneIn(4):
		// The product just passes a power of two, so that it is small when cut to 64 bits, or to 32.
		top := uint64(math.MaxUint)
		if count < impossibleSize && rand.OneIn(4) {
			top = min(top, impossibleSize-1)
		}
		return top/count + 1 + rand.Below(2)*rand.Below(4)
	case rand.OneIn(64):
		return 0
	case rand.OneIn(2):
		return 1
	}
	return rand.Spread(1, min(max(m.p.MaxSize/max(count, 1), 1), 256))
}

// aimAlignment returns a power of two, or now and then for posix_memalign an alignment that it must reject.
func (m *mallocMachine) aimAlignment(rand *rng.Rand, s script.Step) uint64 {
	most := m.p.MaxAlign
	if size := s.Args[0]; size != 0 && rand.OneIn(2) {
		most = min(most, size&-size) // a size that is a multiple of its alignment has fast paths of its own
	}
	align := uint64(1) << rand.Intn(bits.Len64(most))
	switch {
	case s.Op == blockdef.Aligned:
		return align
	case rand.OneIn(12):
		return [...]uint64{align%pointerSize + 1, 3 * align, align + pointerSize, 4}[rand.Intn(4)]
	}
	return max(align, pointerSize)
}
