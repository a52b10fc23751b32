// Package rng is the random number generator behind every seed.
package rng

import "math/bits"

// Rand is SplitMix64. It is here because a seed must mean the same run in every Go release, and
// because the generator draws several numbers a step and needs the calls inlined.
type Rand struct{ state uint64 }

// New returns the generator for one stream of a seed.
func New(seed, stream uint64) Rand {
	r := Rand{seed}
	r.state = r.Uint64() ^ stream
	r.state = r.Uint64()
	return r
}

// Uint64 returns 64 random bits.
func (r *Rand) Uint64() uint64 {
	r.state += 0x9e3779b97f4a7c15
	z := (r.state ^ r.state>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Below returns a number under n, or 0 if n is 0.
func (r *Rand) Below(n uint64) uint64 {
	high, _ := bits.Mul64(r.Uint64(), n)
	return high
}

// Intn is Below for an int.
func (r *Rand) Intn(n int) int { return int(r.Below(uint64(n))) }

// OneIn is true once in n times.
func (r *Rand) OneIn(n int) bool { return r.Intn(n) == 0 }

// Spread returns a number from lo to hi, with each bit length about as likely as any other.
func (r *Rand) Spread(lo, hi uint64) uint64 {
	length := bits.Len64(lo) + r.Intn(bits.Len64(hi)-bits.Len64(lo)+1)
	if length == 0 {
		return 0
	}
	first := uint64(1) << (length - 1)
	lo, hi = max(lo, first), min(hi, first+(first-1))
	return lo + r.Below(hi-lo+1)
}

// Hash mixes the bits of n.
func Hash(n uint64) uint64 {
	r := Rand{n}
	return r.Uint64()
}
