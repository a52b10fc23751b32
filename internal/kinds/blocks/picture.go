package blocks

import "github.com/allocheck/allocheck/internal/machine"

// Redraw is that of machine.Redrawer.
func (m *blockMachine) Redraw() {
	m.env.Picture.Replace(func(yield func(machine.Span) bool) {
		for _, s := range m.live {
			if b := &m.blocks[s]; b.name != 0 && b.length > 0 {
				if at := &m.layout.places[s]; !yield(machine.Span{Name: b.name, Lo: at.start, Hi: at.end}) {
					return
				}
			}
		}
	})
}
