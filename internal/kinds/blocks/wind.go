package blocks

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/script"
)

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

// NextTeardownStep frees every block, asks for the opening again if Recovers is promised, validates and closes.
func (m *blockMachine) NextTeardownStep() (script.Step, bool) {
	for ; !m.closed; m.winding++ {
		switch m.winding {
		case windEmpty, windEmptyAgain:
			if step, ok := m.emptyingStep(); ok {
				return step, true
			}
		case windRecover:
			if size, ok := m.recovery.next(); ok && m.allows(size) && m.hints.wound <= m.recovery.at {
				m.hints.wound = m.recovery.at + 1
				return script.Step{Op: blockdef.Alloc, Args: [script.MaxArgs]uint64{size}}, true
			}
		case windValidate:
			if m.validate != nil {
				m.winding++
				return script.Step{Op: commondef.Validate}, true
			}
		case windClose:
			if m.close != nil {
				return script.Step{Op: commondef.Close}, true
			}
		case windOver:
			m.closed = true
		}
	}
	m.retire()
	return script.Step{}, false
}

func (m *blockMachine) emptyingStep() (script.Step, bool) {
	switch {
	case len(m.live) == 0:
		return script.Step{}, false
	case !m.canFree || m.unordered:
		return script.Step{Op: blockdef.Reset}, m.reset != nil
	case m.p.FreeOrder == NewestFirst:
		return script.Step{Op: blockdef.Free, Name: m.blocks[m.newest()].name}, true
	}
	return script.Step{Op: blockdef.Free, Name: m.blocks[m.oldest()].name}, true
}

// TeardownSteps estimates the steps that NextTeardownStep has left.
func (m *blockMachine) TeardownSteps() int {
	if m.canFree {
		return len(m.live) + 2*len(m.recovery.opening)
	}
	if m.reset != nil {
		return len(m.recovery.opening)
	}
	return 0
}
