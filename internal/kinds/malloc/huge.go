package malloc

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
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
	// How much more a process may map during a request that is slow to fill. It is far from any power of
	// two, so that a block which is granted leaves the Go runtime some.
	mostMapped = 896 << 20
)

// applyHuge makes the huge request in m.step, for which the machine for heaps gets heapStep.
func (m *mallocMachine) applyHuge(heapStep script.Step) (outcome machine.Outcome, v *machine.Violation) {
	size := requestedSize(m.step)
	if size <= mostFilled || size >= impossibleSize {
		return m.applyWindow(heapStep)
	}
	// A library may get such a block from the system, and then take seconds and gigabytes to fill it.
	if !m.started && !m.start() {
		return machine.Skipped, nil
	}
	m.process.MayFill(m.env, size, mostMapped, func() { outcome, v = m.applyWindow(heapStep) })
	return outcome, v
}

// start takes a block and frees it, unless the promises might exclude that. A library reserves its address
// space at its first request, which must therefore not be one during which the system would refuse.
func (m *mallocMachine) start() bool {
	if m.p.FreeOrder != blocks.AnyOrder || m.p.MaxBlocks != 0 {
		return false
	}
	if at := m.lib.Malloc(1); at != 0 && m.lib.Free != nil {
		m.lib.Free(at)
	}
	m.started = true
	return true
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
