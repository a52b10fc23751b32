package queues

import "fmt"

// A width is the promise Bits. The machine numbers its items from 1, and the queue sees each number
// multiplied by an odd constant, modulo a power of two. That fills the high bits, and keeps values
// distinct and above 0. The width 0 leaves them alone.
type width uint8

// factor is the leading bits of the golden ratio, none of whose bytes is 0.
func (w width) factor() uint64 { return 0x9e3779b97f4a7c15>>(64-w) | 1 }

// scale multiplies the low bits of v. Any others are kept, so that a stray one still shows.
func (w width) scale(v, factor uint64) uint64 {
	low := ^uint64(0) >> (64 - w)
	return v*factor&low | v&^low
}

// widen returns the value that the queue is given for a number.
func (w width) widen(number uint64) uint64 {
	if w == 0 {
		return number
	}
	return w.scale(number, w.factor())
}

// narrow is the inverse of widen.
func (w width) narrow(value uint64) uint64 {
	if w == 0 {
		return value
	}
	inverse := w.factor() // right in its 3 lowest bits, and each step of Newton's method doubles that
	for range 5 {
		inverse *= 2 - inverse*w.factor()
	}
	return w.scale(value, inverse)
}

// spell writes a number's value as the queue sees it.
func (w width) spell(number uint64) string {
	if w == 0 {
		return fmt.Sprint(number)
	}
	return fmt.Sprintf("%#x", w.widen(number))
}
