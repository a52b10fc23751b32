package arenas

import (
	"errors"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/kinds/arenas/arenadef"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A moment is how much was live. The zero moment is that of an empty arena.
type moment struct {
	tally
	blocks, releases, placed int
	used                     uint64
}

type mark struct {
	moment
	name   script.Name
	rewind func() error
	stale  bool
}

func (m *arenaMachine) now() moment {
	return moment{m.tally, len(m.blocks), len(m.owed), m.model.Mark(), m.stats.Used}
}

func (m *arenaMachine) mark(name script.Name) {
	k := &mark{moment: m.now(), name: name, rewind: m.arena.Mark()}
	m.marks, m.byName[name] = append(m.marks, k), k
}

// releasePanic is what a release panics with when its step says so.
type releasePanic struct{}

func (m *arenaMachine) autorelease(name script.Name, panics bool) {
	older := len(m.blocks)
	m.owed = append(m.owed, name)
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

// rewind counts as refused if there is nothing to free, so that a run does not dwell on it.
func (m *arenaMachine) rewind(k *mark) (machine.Outcome, *machine.Violation) {
	if k == nil {
		return machine.Skipped, nil
	}
	if k.stale {
		m.note("stale")
		if err := k.rewind(); !errors.Is(err, allocators.ErrBadBlock) {
			return machine.Done, blockdef.RuleBadFree.Broke("the mark %v lies in what has been freed, and a rewind to it returned %v", k.name, err)
		}
		return machine.Refused, nil
	}
	outcome := machine.Done
	if k.moment == m.now() {
		outcome = machine.Refused
	}
	m.env.Count(markRewound, len(m.blocks)-k.blocks)
	m.spoilMarks(func(later *mark) bool { return later.moment != k.moment })
	v := m.unwind(k.moment, func() {
		if err := k.rewind(); err != nil {
			panic(blockdef.RuleFree.Broke("a rewind to the good mark %v failed: %v", k.name, err))
		}
	})
	if v == nil {
		v = m.checkFreed(k.moment)
	}
	return outcome, v
}

func (m *arenaMachine) reset() *machine.Violation {
	m.spoilMarks(func(*mark) bool { return true })
	if v := m.unwind(moment{}, m.arena.Reset); v != nil {
		return v
	}
	return m.checkFreed(moment{})
}

func (m *arenaMachine) close() *machine.Violation {
	m.closed = true
	v := m.unwind(moment{}, func() {
		if err := m.arena.Close(); err != nil {
			panic(commondef.RuleClose.Broke("%v", err))
		}
	})
	if v != nil {
		return v
	}
	if _, err := m.arena.Alloc(1); !errors.Is(err, allocators.ErrClosed) {
		return commondef.RuleClose.Broke("after Close, Alloc returned %v", err)
	}
	return nil
}

func (m *arenaMachine) spoilMarks(spoilt func(*mark) bool) {
	for n := len(m.marks); n > 0 && spoilt(m.marks[n-1]); n-- {
		m.stale, m.marks = m.marks[n-1], m.marks[:n-1]
		m.stale.stale = true
	}
}

// unwind makes a call that takes the arena back to a moment, and judges the releases.
func (m *arenaMachine) unwind(to moment, call func()) *machine.Violation {
	if v := checkAll(m.blocks[to.blocks:]); v != nil {
		return v
	}
	panicked := survive(call)
	want := m.owed[to.releases:]
	slices.Reverse(want)
	switch {
	case !slices.Equal(m.ran, want):
		return arenadef.RuleRelease.Broke("the releases that ran are %v, and should be %v", m.ran, want)
	case m.panics > 0 && !panicked:
		return arenadef.RuleRelease.Broke("a release panicked, and the caller was not told")
	}
	m.env.Count(markReleased, len(want))
	if sketch := m.env.Picture; sketch != nil {
		for _, b := range m.blocks[to.blocks:] {
			sketch.Remove(b.name)
		}
	}
	m.tally, m.blocks, m.owed, m.ran, m.panics = to.tally, m.blocks[:to.blocks], m.owed[:to.releases], m.ran[:0], 0
	if err := m.model.Rewind(to.placed); err != nil {
		panic(err)
	}
	return nil
}

// survive reports whether call ended in the panic of a release. Any other goes on.
func survive(call func()) (panicked bool) {
	defer func() {
		cause := recover()
		if _, panicked = cause.(releasePanic); cause != nil && !panicked {
			panic(cause)
		}
	}()
	call()
	return false
}

// checkFreed looks at the arena after it has gone back to a moment.
func (m *arenaMachine) checkFreed(to moment) *machine.Violation {
	const near = 4 // of the blocks that stay, those that a slip would reach
	switch now := m.arena.Stats(); {
	case now.Used != to.used:
		return commondef.RuleModel.Broke("%d bytes are used, and %d were at the time", now.Used, to.used)
	case now.Capacity < m.stats.Capacity:
		return commondef.RuleModel.Broke("it had %d bytes of chunks, and has kept %d", m.stats.Capacity, now.Capacity)
	}
	return checkAll(m.blocks[max(len(m.blocks)-near, 0):])
}
