package arenas

import (
	"runtime"
	"weak"

	"github.com/allocheck/allocheck/internal/kinds/arenas/arenadef"
	"github.com/allocheck/allocheck/internal/machine"
)

// collect leaves the arena with the only pointers to the pointees, and runs the collector. Between
// collections the machine holds them too, so that a pointer that it stores never dangles unseen.
func (m *arenaMachine) collect() (machine.Outcome, *machine.Violation) {
	if !m.uncollected || m.typed == 0 {
		return machine.Skipped, nil
	}
	m.uncollected = false
	m.env.AddWork(1 << 20)
	watched := make([]weak.Pointer[Pointee], len(m.blocks))
	for i := range m.blocks {
		b := &m.blocks[i]
		watched[i], b.pointee = weak.Make(b.pointee), nil
	}
	runtime.GC()
	for i := range m.blocks {
		b := &m.blocks[i]
		if b.pointee = watched[i].Value(); b.cells != nil && b.pointee == nil {
			return machine.Done, arenadef.RuleCollected.Broke("what %v points to has been collected", b.name).Blaming(b.name)
		}
	}
	m.env.Count(counterCollected, m.typed)
	return machine.Done, nil
}
