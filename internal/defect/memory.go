package defect

import (
	"github.com/allocheck/allocheck/internal/base/addr"
)

// A span is a hole, or the room of a block.
type span struct{ start, size int }

func (s span) end() int { return s.start + s.size }

func roundUp[N int | uint64](n, power N) N { return (n + power - 1) &^ (power - 1) }

// alignedBytes returns memory on which offsets and addresses align alike, so that runs repeat.
func alignedBytes(size, align int) []byte {
	b := make([]byte, size+align)
	start := int(-addr.Of(b) % uint64(align))
	return b[start : start+size : start+size]
}
