package blocks

import (
	"slices"

	"github.com/allocheck/allocheck/internal/base/sat"
)

// readings are footprints at even intervals, the first from before any repeat.
type readings []uint64

// growth returns the rise from one share of the repeats to twice that share: 2 is the second half.
func (r readings) growth(share int) uint64 {
	at := (len(r) - 1) / share
	return sat.Sub(r[2*at], r[at])
}

// fall returns the most that a reading lies below an earlier one, which measures the noise. The first is
// left out, since a cycle may trim what earlier steps have left.
func (r readings) fall() (most uint64) {
	for i := 2; i < len(r); i++ {
		most = max(most, sat.Sub(slices.Max(r[1:i]), r[i]))
	}
	return most
}

func (r readings) rising() bool { return r.growth(2) > sat.Mul(4, r.fall()) }

func (r readings) lastRose() bool { return len(r) > 1 && r[len(r)-1] > r[len(r)-2] }

// steady reports whether each doubling of the repeats has about doubled the growth. A cache that fills
// adds less each time, and a jump adds far more.
func (r readings) steady() bool {
	early, middle, late := float64(r.growth(8)), float64(r.growth(4)), float64(r.growth(2))
	return early > float64(r.fall()) && middle >= early && middle <= 4*early && late >= 1.25*middle && late <= 4*middle
}
