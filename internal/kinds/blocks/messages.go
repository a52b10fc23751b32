package blocks

import "fmt"

// How messages and pictures name blocks and places.

// describe names a block and its bytes, as messages do.
func (m *blockMachine) describe(s slot, start, end uint64) string {
	name := m.blocks[s].name.String()
	if m.blocks[s].name == 0 {
		name = "a block of the race"
	}
	return name + " " + m.span(start, end)
}

func (m *blockMachine) describePlaced(s slot) string {
	return m.describe(s, m.layout.places[s].start, m.layout.places[s].end)
}

func (m *blockMachine) span(start, end uint64) string {
	return "[" + m.position(start) + ", " + m.position(end) + ")"
}

// position prints an address as the user thinks of it: a Heap's from the start of its Memory, and
// a range's as Offset returned it.
func (m *blockMachine) position(at uint64) string {
	switch {
	case !m.mapped:
		return fmt.Sprintf("%#x", at)
	case m.heap:
		return fmt.Sprint(int64(at))
	}
	return fmt.Sprint(at + m.base)
}

func (m *blockMachine) note(text string) {
	if m.env.Picture != nil {
		m.env.Picture.Note(text)
	}
}

func bytesOf(n uint64) string {
	if n == 1 {
		return "1 byte"
	}
	return fmt.Sprint(n, " bytes")
}
