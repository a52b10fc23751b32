package bestfit

import "math/bits"

// classBits is how many bits of a size, after the leading one, choose its class.
const classBits = 6

// classOf returns the class of a size, which is below 3776. Larger sizes have no lower class, and
// each size below 128 has one to itself.
func classOf(size uint64) uint {
	dropped := uint(bits.Len64(size>>classBits|1) - 1)
	return dropped<<classBits + uint(size>>(dropped%64))
}

// A bitmap is a set of classes.
type bitmap struct {
	summary uint64 // which words are not 0
	words   [64]uint64
}

func (m *bitmap) add(class uint) {
	word := class / 64 % 64
	m.words[word] |= 1 << (class % 64)
	m.summary |= 1 << word
}

func (m *bitmap) remove(class uint) {
	word := class / 64 % 64
	m.words[word] &^= 1 << (class % 64)
	if m.words[word] == 0 {
		m.summary &^= 1 << word
	}
}

// above returns the least member above class, or 0, which is the class of no hole.
func (m *bitmap) above(class uint) uint {
	const allButLowest = ^uint64(1)
	word := class / 64 % 64
	members := m.words[word] & (allButLowest << (class % 64))
	if members == 0 {
		words := m.summary & (allButLowest << word)
		if words == 0 {
			return 0
		}
		word = uint(bits.TrailingZeros64(words))
		members = m.words[word]
	}
	return word*64 + uint(bits.TrailingZeros64(members))
}

// highest returns the greatest member, or 0.
func (m *bitmap) highest() uint {
	if m.summary == 0 {
		return 0
	}
	word := bits.Len64(m.summary) - 1
	return uint(word*64 + bits.Len64(m.words[word]) - 1)
}
