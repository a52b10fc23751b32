package lists

import (
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/lists/listdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	mostSlices    = 16
	mostLength    = 1100
	numValues     = 29 // few, so that they repeat
	leastCapacity = 8  // of a slice that has grown; it doubles from there
)

// A listMachine is one arena, and what its slices should hold.
type listMachine struct {
	env        *machine.Env
	arena      Arena
	size, room int // of the arena and of what is left of it, in elements
	lists      []*list
	values     int // made so far
	ownedState
	closed bool
}

// A list is a Slice beside its model.
type list struct {
	Slice
	name     script.Name
	want     []int64
	capacity int
}

func (m *listMachine) named(name script.Name) *list {
	if i := slices.IndexFunc(m.lists, func(l *list) bool { return l.name == name }); i >= 0 {
		return m.lists[i]
	}
	return nil
}

// nth returns a live list for any number. There must be one.
func (m *listMachine) nth(n uint64) *list { return m.lists[n%uint64(len(m.lists))] }

// newValues returns count values, continuing a sequence in which the first three are 1, 2 and 3.
func (m *listMachine) newValues(count uint64) []int64 {
	values := make([]int64, min(count, mostLength))
	for i := range values {
		values[i] = int64(1 + m.values%numValues)
		m.values++
	}
	return values
}

// Apply makes one step.
func (m *listMachine) Apply(next *script.Step) (machine.Outcome, *machine.Violation) {
	s := *next
	switch l := m.named(s.Name); {
	case m.closed:
	case s.Op == listdef.NewSlice, s.Op == listdef.Concat:
		return m.create(s)
	case s.Op == blockdef.Reset:
		return machine.Done, m.reset()
	case s.Op == listdef.OwnPart:
		from := min(s.Args[0], uint64(len(m.wantOwned)))
		return machine.Done, m.own(m.owned.View()[from:], m.wantOwned[from:])
	case s.Op == listdef.Disown, s.Op == commondef.Close:
		m.closed = s.Op == commondef.Close
		return machine.Done, m.disown()
	case l == nil:
	case s.Op == listdef.Own:
		return machine.Done, m.own(l.View(), l.want)
	case s.Op == listdef.Inspect:
		return machine.Done, m.inspect(l, s)
	case s.Op == listdef.Remove:
		return m.remove(l, int64(s.Args[0]))
	default:
		return m.edit(l, s)
	}
	return machine.Skipped, nil
}

func (m *listMachine) reset() *machine.Violation {
	if v := m.Audit(); v != nil {
		return v
	}
	m.arena.Reset()
	m.lists, m.room = m.lists[:0], m.size
	return m.checkOwned()
}

func (m *listMachine) check(l *list) *machine.Violation {
	m.env.AddWork(uint64(32 * len(l.want)))
	switch got := l.View(); {
	case !slices.Equal(got, l.want):
		return commondef.RuleModel.Broke("%v is %v, and should be %v", l.name, got, l.want)
	case l.Len() != len(l.want), l.Cap() != l.capacity, cap(got) != len(got):
		return commondef.RuleModel.Broke("%v has length %d, capacity %d and a view with capacity %d, and should have %d, %d and %[5]d",
			l.name, l.Len(), l.Cap(), cap(got), len(l.want), l.capacity)
	}
	return nil
}

// Audit compares every slice with its model.
func (m *listMachine) Audit() *machine.Violation {
	for _, l := range m.lists {
		if v := m.check(l); v != nil {
			return v
		}
	}
	return m.checkOwned()
}

// NextTeardownStep resets the arena, which the copy must outlive, and then releases the copy.
func (m *listMachine) NextTeardownStep() (script.Step, bool) {
	if len(m.lists) > 0 && !m.closed {
		return script.Step{Op: blockdef.Reset}, true
	}
	return script.Step{Op: commondef.Close}, !m.closed
}

func (m *listMachine) TeardownSteps() int { return 2 }

// Abort leaves the arena to the collector.
func (m *listMachine) Abort() { m.closed = true }
