package malloc

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/malloc/mallocdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A request above MaxSize is huge. If it is granted, the machine for heaps is shown only a window at
// the start of the block, which is then freed at once.

const (
	hugeWindow = 4096
	// A library may write to all of a block. Up to this size that is soon done.
	mostFilled = 65 << 20
	// No process can have a block of this size.
	impossibleSize = 1 << 48
	// How much more a process may map during a request that is slow to fill.
	mostMapped = 1 << 30
)

// SlowToFill reports whether a step asks for a size that a library may get from the system, and then
// take seconds or gigabytes to fill. A hang or a lack of memory in such a step is no bug.
func SlowToFill(s script.Step) bool {
	size := requestedSize(s)
	return size > mostFilled && size < impossibleSize
}

// applyHuge makes the huge request in m.step, for which the machine for heaps gets heapStep.
func (m *mallocMachine) applyHuge(heapStep script.Step) (outcome machine.Outcome, v *machine.Violation) {
	if !SlowToFill(m.step) {
		return m.applyWindow(heapStep)
	}
	// The request is made while the system would refuse it. So it must not be the first, since that is
	// when a library reserves its address space.
	if m.step.Op == mallocdef.Calloc || !m.granted {
		return machine.Skipped, nil
	}
	m.process.Confine(mostMapped, func() { outcome, v = m.applyWindow(heapStep) })
	return outcome, v
}

func (m *mallocMachine) applyWindow(s script.Step) (machine.Outcome, *machine.Violation) {
	s.Args[0] = hugeWindow
	outcome, v := m.Machine.Apply(&s)
	if outcome == machine.Done && v == nil {
		m.env.AddWork(1 << 16) // system calls and page faults
		_, v = m.Machine.Apply(&script.Step{Op: blockdef.Free, Name: s.Name})
	}
	return outcome, v
}
