package blocks

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A teardownStage is how far teardown has come.
type teardownStage uint8

const (
	stageEmpty teardownStage = iota
	stageRepeat
	stageRecover
	stageEmptyAgain
	stageValidate
	stageClose
	stageDone
)

// NextTeardownStep frees every block, may repeat some steps if there is a Footprint, repeats the first
// allocs if Recovers is promised and frees those too, validates and closes.
func (m *blockMachine) NextTeardownStep() (script.Step, bool) {
	for ; !m.closed; m.teardown++ {
		switch m.teardown {
		case stageEmpty, stageEmptyAgain:
			if step, ok := m.emptyingStep(); ok {
				return step, true
			}
		case stageRepeat:
			if step, ok := m.nextLeakStep(); ok {
				return step, true
			}
		case stageRecover:
			if size, ok := m.recovery.next(); ok && m.allows(size) && m.teardownAsked <= m.recovery.at {
				m.teardownAsked = m.recovery.at + 1
				return m.recovery.nextStep(), true
			}
		case stageValidate:
			if m.validate != nil {
				m.teardown++
				return script.Step{Op: commondef.Validate}, true
			}
		case stageClose:
			if m.close != nil {
				return script.Step{Op: commondef.Close}, true
			}
		case stageDone:
			m.closed = true
		}
	}
	if m.timeline != nil && m.timeline.End() {
		m.env.Count(counterFrozen, 1)
	}
	m.recycle()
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
		return len(m.live) + 2*len(m.recovery.firstSizes)
	}
	if m.reset != nil {
		return len(m.recovery.firstSizes)
	}
	return 0
}

// closeAll closes the target, once every block that can be given back has been.
func (m *blockMachine) closeAll() (machine.Outcome, *machine.Violation) {
	if m.close == nil || len(m.live) > 0 && (m.canFree || m.reset != nil) {
		return machine.Skipped, nil
	}
	if v := m.Audit(); v != nil {
		return machine.Done, beforeCall(v)
	}
	m.closed = true
	m.dropAll()
	if err := m.close(); err != nil {
		return machine.Done, m.env.UnlessIgnored(commondef.RuleClose.Broke("%v", err).ShownBy("err != nil"))
	}
	return machine.Done, nil
}

// Abort closes the target as it stands.
func (m *blockMachine) Abort() {
	if m.timeline != nil {
		defer m.timeline.End()
	}
	if m.workersStuck {
		return
	}
	closed, closeTarget := m.closed, m.close
	m.release() // before the memory is unmapped, so that the collector never sees a dangling slice
	if !closed && closeTarget != nil {
		m.timeline.Call(func() { _ = closeTarget() }) // a broken target's error adds nothing to the finding
	}
	m.recycle()
}

// recycle keeps the machine's buffers for another instance.
func (m *blockMachine) recycle() {
	m.release()
	m.state = state{instance: instance{driver: m.driver}}
	m.target.spare.Put(m)
}
