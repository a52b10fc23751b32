package clib

import (
	"math"
	"math/bits"
)

const pageSize = 4096

// A PageSet is the pages that have held a block. It has a bit for each.
type PageSet map[uint64]uint64

// Add puts in the pages of a block that is not empty, and returns the size of those that were new.
func (s PageSet) Add(address, size uint64) (added uint64) {
	first, last := address/pageSize, (address+size-1)/pageSize
	for word := first / 64; word <= last/64; word++ {
		low, high := max(first, word*64)%64, min(last, word*64+63)%64
		if fresh := (math.MaxUint64 << low) & (math.MaxUint64 >> (63 - high)) &^ s[word]; fresh != 0 {
			s[word] |= fresh
			added += pageSize * uint64(bits.OnesCount64(fresh))
		}
	}
	return added
}
