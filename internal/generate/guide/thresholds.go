package guide

import (
	"math/bits"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/base/sat"
)

// threshold draws one from least to most, or reports false if there is none.
func (k *Knowledge) threshold(r *rng.Rand, least, most uint64) (uint64, bool) {
	if n := k.Bisection.edge(r); r.OneIn(2) && n >= least && n <= most {
		return n, true
	}
	if r.OneIn(12) { // the code counts in words, pages or milliseconds
		unit := oneOf[uint64](r, 8, 16, 64, 1024, 4096, 1e3, 1e6, 1e9)
		if n, ok := k.constant(r, (least-1)/unit+1, most/unit); ok {
			return n * unit, true
		}
	}
	return k.constant(r, least, most)
}

// constant draws one from least to most. It prefers those that are near the target's entries and decide
// a branch, and those that blind runs do not aim at, as they do at powers of two.
func (k *Knowledge) constant(r *rng.Rand, least, most uint64) (n uint64, ok bool) {
	total := 0
	for i := range k.Constants {
		c := &k.Constants[i]
		if c.Value < least || c.Value > most {
			continue
		}
		weight := [...]int{6, 4, 1}[min(c.Distance, 2)]
		if c.Compared {
			weight *= 4
		}
		if bits.OnesCount64(c.Value) > 1 && bits.OnesCount64(c.Value+1) > 1 {
			weight *= 2
		}
		if total += weight; r.Intn(total) < weight {
			n = c.Value
		}
	}
	return n, total > 0
}

// near returns n or a neighbour. The code may compare a size only after adding a header, or rounding it.
func (k *Knowledge) near(r *rng.Rand, n uint64) uint64 {
	switch r.Intn(12) {
	case 0, 1:
		return sat.Add(n, 1)
	case 2, 3:
		return sat.Sub(n, 1)
	case 4, 5:
		header, ok := k.constant(r, 2, 256)
		if !ok || r.OneIn(2) {
			header = 8 * r.Spread(1, 8)
		}
		return sat.Sub(sat.Add(n, oneOf[uint64](r, 1, 1, 0, 2)), header+1)
	case 6:
		return sat.Sub(n, r.Spread(2, 64))
	case 7:
		return sat.Add(n, r.Spread(2, 64))
	}
	return n
}

// appendPalette appends a few numbers of up to about most for one run: thresholds, their neighbours,
// and numbers that differ by one of them.
func (k *Knowledge) appendPalette(r *rng.Rand, palette []uint64, most uint64) []uint64 {
	for range oneOf(r, 1, 1, 2, 2, 3, 6) {
		// Blind runs try each small number, so the larger ones get more than their share.
		n, ok := k.threshold(r, oneOf[uint64](r, 1, 256, 4096, 4096), most)
		if !ok {
			if n, ok = k.threshold(r, 1, most); !ok {
				continue
			}
		}
		switch palette = append(palette, k.near(r, n)); r.Intn(8) {
		case 0, 1:
			palette = append(palette, k.near(r, n))
		case 2:
			palette = append(palette, r.Spread(1, most))
		case 4: // for a resize that comes down to it
			palette = append(palette, n+r.Below(sat.Sub(most, n)))
		case 3:
			from := oneOf(r, palette[0], r.Spread(1, max(most-n, 1)))
			palette = append(palette[:len(palette)-1], from, sat.Add(from, k.near(r, n)))
		}
	}
	return palette
}

// divisor draws a number of up to most that divides total, or nearly so.
func divisor(r *rng.Rand, total, most uint64) uint64 {
	most = min(most, total)
	switch r.Intn(8) {
	case 4, 5, 6, 7: // a few large pieces, and a rest
		return max(total/((total-1)/most+r.Spread(1, 7)), 1)
	case 0:
		return min(total&-total, 1<<r.Intn(17), most)
	case 1: // a size class
		for range 64 {
			if size := 8 * r.Spread(1, max(most/8, 1)); total%size == 0 && size <= most {
				return size
			}
		}
	case 2: // a few pieces
		for pieces := r.Spread(1, 256); pieces <= 512; pieces++ {
			if total%pieces == 0 && total/pieces <= most {
				return total / pieces
			}
		}
	}
	return r.Spread(1, most)
}

func oneOf[T any](r *rng.Rand, options ...T) T { return options[r.Intn(len(options))] }
