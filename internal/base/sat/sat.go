// Package sat is saturating arithmetic on uint64: a result that does not fit becomes the nearest that
// does. Every function is small enough to be inlined, since the checker calls them at each step.
package sat

import (
	"math"
	"math/bits"
)

// Add returns a+b, or math.MaxUint64 if that overflows.
func Add(a, b uint64) uint64 {
	if a+b < a {
		return math.MaxUint64
	}
	return a + b
}

// Sub returns a-b, or 0 if b is the larger.
func Sub(a, b uint64) uint64 { return a - min(a, b) }

// Mul returns a*b, or math.MaxUint64 if that overflows.
func Mul(a, b uint64) uint64 {
	if high, low := bits.Mul64(a, b); high == 0 {
		return low
	}
	return math.MaxUint64
}

// RoundUp returns the least multiple of step that is at least n, or math.MaxUint64 if that
// overflows. step is above 0.
func RoundUp(n, step uint64) uint64 {
	if step&(step-1) == 0 { // a power of two needs no division
		return Add(n, -n&(step-1))
	}
	return Add(n, (step-n%step)%step)
}
