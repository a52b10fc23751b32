package arenas

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/allocheck/allocheck/internal/base/addr"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A block is one granted request. It is filled with a byte derived from its name, or with pointers.
type block struct {
	name    script.Name
	memory  []byte // all of it, up to its capacity; never written if the block has cells
	cells   []Cell
	pointee *Pointee // what every cell points to
}

// bytesOf returns the memory of s. The machine needs it to tell where a value lies and that it is zero.
// It is sound because no byte of a type with pointers is written through the result.
func bytesOf[T any](s []T) []byte {
	if cap(s) == 0 {
		return nil
	}
	s = s[:cap(s)]
	return unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), len(s)*int(unsafe.Sizeof(s[0])))
}

// bytesOfNode is bytesOf for one value.
func bytesOfNode(n *Node) []byte { return bytesOf(unsafe.Slice(n, 1)) }

const (
	cellSize  = uint64(unsafe.Sizeof(Cell{}))
	nodeSize  = uint64(unsafe.Sizeof(Node{}))
	cellAlign = uint64(unsafe.Alignof(Cell{}))
)

func (b *block) fillByte() byte { return byte(1 + b.name%251) }

func (b *block) fill() {
	if b.cells != nil {
		b.pointee = new(Pointee)
		for i := range b.cells {
			b.cells[i].To = b.pointee
		}
		return
	}
	b.memory[0] = b.fillByte()
	for done := 1; done < len(b.memory); done *= 2 {
		copy(b.memory[done:], b.memory[:done])
	}
}

func (b *block) intact() bool {
	if b.cells != nil {
		return !slices.ContainsFunc(b.cells, func(c Cell) bool { return c.To != b.pointee })
	}
	return allOf(b.memory, b.fillByte())
}

func (b *block) overlaps(other *block) bool {
	return addr.Of(b.memory)-addr.Of(other.memory) < uint64(len(other.memory)) ||
		addr.Of(other.memory)-addr.Of(b.memory) < uint64(len(b.memory))
}

func allOf(memory []byte, value byte) bool { return bytes.Count(memory, []byte{value}) == len(memory) }

func checkContents(blocks []block) *machine.Violation {
	for i := range blocks {
		if b := &blocks[i]; !b.intact() {
			return blockdef.RuleContent.Broke("the contents of %v have changed", b.name).Blaming(b.name)
		}
	}
	return nil
}
