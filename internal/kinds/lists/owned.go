package lists

import (
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/arenas/arenadef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
)

// An ownedState is the machine's one Owned beside its model. Deleters are numbered from 1.
type ownedState struct {
	owned          Owned
	wantOwned      []int64
	lastDeleter    int
	pendingDeleter int        // the one that has yet to run, or 0
	deleted        []deletion // not yet judged
}

// A deletion is one call of a deleter.
type deletion struct {
	deleter int
	values  []int64
}

// own sets the Owned to values, of which want is the model.
func (m *listMachine) own(values, want []int64) *machine.Violation {
	m.lastDeleter++
	deleter := m.lastDeleter
	m.owned.Set(values, func(values []int64) { m.deleted = append(m.deleted, deletion{deleter, slices.Clone(values)}) })
	return m.judgeReplacement(want, deleter)
}

func (m *listMachine) disown() *machine.Violation {
	m.owned.Release()
	return m.judgeReplacement(nil, 0)
}

// judgeReplacement judges a call that has put other values and another deleter in the Owned.
func (m *listMachine) judgeReplacement(want []int64, deleter int) *machine.Violation {
	if m.pendingDeleter != 0 {
		switch {
		case len(m.deleted) == 0:
			return arenadef.RuleRelease.Broke("the deleter of %v did not run", m.wantOwned)
		case m.deleted[0].deleter != m.pendingDeleter, !slices.Equal(m.deleted[0].values, m.wantOwned):
			return arenadef.RuleRelease.Broke("deleter %d ran on %v, and not deleter %d on %v", m.deleted[0].deleter, m.deleted[0].values, m.pendingDeleter, m.wantOwned)
		}
		m.deleted = m.deleted[1:]
		m.env.Count(counterDeleted, 1)
	}
	m.wantOwned, m.pendingDeleter = want, deleter
	return m.checkOwned()
}

func (m *listMachine) checkOwned() *machine.Violation {
	m.env.AddWork(uint64(32 * len(m.wantOwned)))
	switch got := m.owned.View(); {
	case len(m.deleted) > 0:
		return arenadef.RuleRelease.Broke("deleter %d ran out of its turn, or twice", m.deleted[0].deleter)
	case !slices.Equal(got, m.wantOwned):
		return commondef.RuleModel.Broke("the owned copy is %v, and should be %v", got, m.wantOwned)
	}
	return nil
}
