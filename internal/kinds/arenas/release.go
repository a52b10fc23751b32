package arenas

import (
	"github.com/allocheck/allocheck/internal/kinds/arenas/arenadef"
	"github.com/allocheck/allocheck/internal/script"
)

// releasePanic is what a release panics with when its step says so.
type releasePanic struct{}

// autorelease adds a release. When it runs, the block that was then the newest must still be intact.
func (m *arenaMachine) autorelease(name script.Name, panics bool) {
	older := len(m.blocks)
	m.pending = append(m.pending, name)
	m.arena.Defer(func() {
		if m.ran = append(m.ran, name); older > 0 && older <= len(m.blocks) && !m.blocks[older-1].intact() {
			panic(arenadef.RuleRelease.Broke("%v was released after %v had been freed", name, m.blocks[older-1].name))
		}
		if panics {
			m.panics++
			panic(releasePanic{})
		}
	})
}

// catchReleasePanic reports whether call ended in the panic of a release. It lets any other panic pass.
func catchReleasePanic(call func()) (panicked bool) {
	defer func() {
		cause := recover()
		if _, panicked = cause.(releasePanic); cause != nil && !panicked {
			panic(cause)
		}
	}()
	call()
	return false
}
