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

// A position is how much is live in an arena. The zero position is that of an empty one.
type position struct {
	liveTotals
	blocks, releases int // how many
	modelMark        int
	used             uint64 // as the statistics have it
}

// A mark is one that the arena has made, beside the position that it saves.
type mark struct {
	position
	name   script.Name
	rewind func() error
	stale  bool
}

func (m *arenaMachine) position() position {
	return position{m.liveTotals, len(m.blocks), len(m.pending), m.model.Mark(), m.stats.Used}
}

func (m *arenaMachine) mark(name script.Name) {
	k := &mark{position: m.position(), name: name, rewind: m.arena.Mark()}
	m.marks, m.byName[name] = append(m.marks, k), k
}

// rewind counts as refused if there is nothing to free, so that the engine turns to other steps.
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
	if k.position == m.position() {
		outcome = machine.Refused
	}
	m.env.Count(counterRewound, len(m.blocks)-k.blocks)
	m.invalidateMarks(func(later *mark) bool { return later.position != k.position })
	v := m.freeBackTo(k.position, func() {
		if err := k.rewind(); err != nil {
			panic(blockdef.RuleFree.Broke("a rewind to the good mark %v failed: %v", k.name, err))
		}
	})
	if v == nil {
		v = m.checkFreed(k.position)
	}
	return outcome, v
}

func (m *arenaMachine) reset() *machine.Violation {
	m.invalidateMarks(func(*mark) bool { return true })
	if v := m.freeBackTo(position{}, m.arena.Reset); v != nil {
		return v
	}
	return m.checkFreed(position{})
}

func (m *arenaMachine) close() *machine.Violation {
	m.closed = true
	v := m.freeBackTo(position{}, func() {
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

// invalidateMarks makes marks stale, newest first, for as long as invalid says so.
func (m *arenaMachine) invalidateMarks(invalid func(*mark) bool) {
	for n := len(m.marks); n > 0 && invalid(m.marks[n-1]); n-- {
		m.stale, m.marks = m.marks[n-1], m.marks[:n-1]
		m.stale.stale = true
	}
}

// freeBackTo makes a call that takes the arena back to a position, and judges the releases.
func (m *arenaMachine) freeBackTo(to position, call func()) *machine.Violation {
	if v := checkContents(m.blocks[to.blocks:]); v != nil {
		return v
	}
	panicked := catchReleasePanic(call)
	want := m.pending[to.releases:]
	slices.Reverse(want)
	switch {
	case !slices.Equal(m.ran, want):
		return arenadef.RuleRelease.Broke("the releases that ran are %v, and should be %v", m.ran, want)
	case m.panics > 0 && !panicked:
		return arenadef.RuleRelease.Broke("a release panicked, and the caller was not told")
	}
	m.env.Count(counterReleased, len(want))
	if picture := m.env.Picture; picture != nil {
		for _, b := range m.blocks[to.blocks:] {
			picture.Remove(b.name)
		}
	}
	m.liveTotals, m.blocks, m.pending, m.ran, m.panics = to.liveTotals, m.blocks[:to.blocks], m.pending[:to.releases], m.ran[:0], 0
	if err := m.model.Rewind(to.modelMark); err != nil {
		panic(err)
	}
	return nil
}

// checkFreed judges the statistics and the newest blocks after the arena has gone back to a position.
func (m *arenaMachine) checkFreed(to position) *machine.Violation {
	const near = 4 // of the blocks that stay, those that clearing too much would reach
	switch now := m.arena.Stats(); {
	case now.Used != to.used:
		return commondef.RuleModel.Broke("%d bytes are used, and %d were at the time", now.Used, to.used)
	case now.Capacity < m.stats.Capacity:
		return commondef.RuleModel.Broke("it had %d bytes of chunks, and has kept %d", m.stats.Capacity, now.Capacity)
	}
	return checkContents(m.blocks[max(len(m.blocks)-near, 0):])
}
