package buffers

import (
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// The picture shows the bytes that the buffer holds by their position in the stream, as a block for each
// write. It is kept only for a report.

// A span is the bytes of one write that are still there.
type span struct {
	name   script.Name
	lo, hi int
	drawn  bool // as it is now
}

// noteSpan records that the next n bytes of the stream belong to a write.
func (m *bufferMachine) noteSpan(name script.Name, n int) {
	switch last := len(m.spans) - 1; {
	case m.env.Picture == nil:
	case last >= 0 && m.spans[last].name == name:
		m.spans[last].hi, m.spans[last].drawn = m.written+n, false
	default:
		m.spans = append(m.spans, span{name: name, lo: m.written, hi: m.written + n})
	}
}

// drawBytes brings the picture up to date with the model.
func (m *bufferMachine) drawBytes() {
	picture, oldest := m.env.Picture, m.written-m.model.Len()
	if picture == nil {
		return
	}
	picture.Offsets(0)
	for len(m.spans) > 0 && m.spans[0].hi <= oldest {
		picture.Remove(m.spans[0].name)
		m.spans = m.spans[1:]
	}
	for i := range m.spans {
		if s := &m.spans[i]; !s.drawn || s.lo < oldest {
			s.lo, s.drawn = max(s.lo, oldest), true
			picture.Place(s.name, uint64(s.lo), uint64(s.hi))
		}
	}
}

// Redraw is that of machine.Redrawer.
func (m *bufferMachine) Redraw() { m.drawBytes() }

// writerOf names the write that a byte of the model came from, if that is known.
func (m *bufferMachine) writerOf(index int) []script.Name {
	at := m.written - m.model.Len() + index
	if i := slices.IndexFunc(m.spans, func(s span) bool { return s.lo <= at && at < s.hi }); i >= 0 {
		return []script.Name{m.spans[i].name}
	}
	return nil
}
