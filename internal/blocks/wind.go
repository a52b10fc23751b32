package blocks

import "github.com/allocheck/allocheck/internal/script"

// A windStage is how far the end of a run has come.
type windStage uint8

const (
	windEmpty windStage = iota
	windRecover
	windEmptyAgain
	windValidate
	windClose
	windOver
)

// Wind frees every block, asks for the opening again if Recovers is promised, validates and closes.
func (m *machine) Wind() (script.Step, bool) {
	for ; !m.closed; m.winding++ {
		switch m.winding {
		case windEmpty, windEmptyAgain:
			if step, ok := m.emptyingStep(); ok {
				return step, true
			}
		case windRecover:
			if size, ok := m.recovery.next(); ok && m.allows(size) && m.hints.wound <= m.recovery.at {
				m.hints.wound = m.recovery.at + 1
				return script.Step{Op: script.Alloc, Args: [script.MaxArgs]uint64{size}}, true
			}
		case windValidate:
			if m.validate != nil {
				m.winding++
				return script.Step{Op: script.Validate}, true
			}
		case windClose:
			if m.close != nil {
				return script.Step{Op: script.Close}, true
			}
		case windOver:
			m.closed = true
		}
	}
	m.retire()
	return script.Step{}, false
}

func (m *machine) emptyingStep() (script.Step, bool) {
	switch {
	case len(m.live) == 0:
		return script.Step{}, false
	case !m.canFree || m.unordered:
		return script.Step{Op: script.Reset}, m.reset != nil
	case m.p.FreeOrder == NewestFirst:
		return script.Step{Op: script.Free, Name: m.blocks[m.newest()].name}, true
	}
	return script.Step{Op: script.Free, Name: m.blocks[m.oldest()].name}, true
}

// Owed estimates the steps that Wind has left.
func (m *machine) Owed() int {
	if m.canFree {
		return len(m.live) + 2*len(m.recovery.opening)
	}
	if m.reset != nil {
		return len(m.recovery.opening)
	}
	return 0
}
