package loops

import (
	"math/bits"
)

// Draws is an engine's source of choices. It returns a number under n, which is at most MaxDraw.
// An engine shrinks its draws towards 0, so 0 always stands for the simplest choice.
type Draws func(n int) int

// MaxDraw is the largest n that Draws is asked for. rapid favours small numbers, the more so the
// wider their range, so everything is put together from narrow draws.
const MaxDraw = 16

// rarely is true once in 1<<halvings times.
func (d Draws) rarely(halvings int) bool {
	for range halvings {
		if d(2) == 0 {
			return false
		}
	}
	return true
}

// bits draws a number of up to length bits.
func (d Draws) bits(length int) uint64 {
	var n uint64
	for ; length > 0; length -= 4 {
		width := min(length, 4)
		n = n<<width | uint64(d(1<<width))
	}
	return n
}

// below draws a number under n, which is at least 1.
func (d Draws) below(n int) int {
	if n <= MaxDraw {
		return d(n)
	}
	return int(d.bits(bits.Len(uint(n))+2) % uint64(n))
}

// spread draws a number from lo to hi, with each bit length about as likely as any other.
func (d Draws) spread(lo, hi uint64) uint64 {
	length := bits.Len64(lo) + d.below(max(bits.Len64(hi)-bits.Len64(lo), 0)+1)
	if length == 0 {
		return 0
	}
	n := 1<<(length-1) | d.bits(length-1)
	if n < lo || n > hi {
		n = lo + n%(hi-lo+1)
	}
	return n
}

func oneOf[T any](d Draws, options ...T) T { return options[d.below(len(options))] }
