package lists

import (
	"slices"

	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	mostSlices = 16
	mostLength = 1100
	numValues  = 29 // few, so that they repeat
)

// A machine is one arena, and what its slices should hold.
type machine struct {
	env        *engine.Env
	arena      Arena
	size, room int // of the arena, in elements
	lists      []*list
	values     int // made so far
	owner
	closed bool
}

// A list is a Slice beside its model.
type list struct {
	Slice
	name     script.Name
	want     []int64
	capacity int
}

func (m *machine) named(name script.Name) *list {
	if i := slices.IndexFunc(m.lists, func(l *list) bool { return l.name == name }); i >= 0 {
		return m.lists[i]
	}
	return nil
}

// nth returns a live list for any number. There must be one.
func (m *machine) nth(n uint64) *list { return m.lists[n%uint64(len(m.lists))] }

// fresh returns count values, going on from the last: the first three are 1, 2 and 3.
func (m *machine) fresh(count uint64) []int64 {
	values := make([]int64, min(count, mostLength))
	for i := range values {
		values[i] = int64(1 + m.values%numValues)
		m.values++
	}
	return values
}

// Apply makes one step.
func (m *machine) Apply(next *script.Step) (engine.Outcome, *engine.Violation) {
	s := *next
	switch l := m.named(s.Name); {
	case m.closed:
	case s.Op == script.NewSlice, s.Op == script.Concat:
		return m.create(s)
	case s.Op == script.Reset:
		return engine.Done, m.reset()
	case s.Op == script.OwnPart:
		from := min(s.Args[0], uint64(len(m.copied)))
		return engine.Done, m.own(m.owned.View()[from:], m.copied[from:])
	case s.Op == script.Disown, s.Op == script.Close:
		m.closed = s.Op == script.Close
		return engine.Done, m.disown()
	case l == nil:
	case s.Op == script.Own:
		return engine.Done, m.own(l.View(), l.want)
	case s.Op == script.Inspect:
		return engine.Done, m.inspect(l, s)
	case s.Op == script.Remove:
		return m.remove(l, int64(s.Args[0]))
	default:
		return m.edit(l, s)
	}
	return engine.Skipped, nil
}

func (m *machine) reset() *engine.Violation {
	if v := m.Audit(); v != nil {
		return v
	}
	m.arena.Reset()
	m.lists, m.room = m.lists[:0], m.size
	return m.checkOwned()
}

func (m *machine) check(l *list) *engine.Violation {
	m.env.Spend(uint64(32 * len(l.want)))
	switch got := l.View(); {
	case !slices.Equal(got, l.want):
		return engine.RuleModel.Broke("%v is %v, and should be %v", l.name, got, l.want)
	case l.Len() != len(l.want), l.Cap() != l.capacity, cap(got) != len(got):
		return engine.RuleModel.Broke("%v has length %d, capacity %d and a view with capacity %d, and should have %d, %d and %[5]d",
			l.name, l.Len(), l.Cap(), cap(got), len(l.want), l.capacity)
	}
	return nil
}

// Audit compares every slice with its model.
func (m *machine) Audit() *engine.Violation {
	for _, l := range m.lists {
		if v := m.check(l); v != nil {
			return v
		}
	}
	return m.checkOwned()
}

// Wind resets the arena, which the copy must outlive, and then releases the copy.
func (m *machine) Wind() (script.Step, bool) {
	if len(m.lists) > 0 && !m.closed {
		return script.Step{Op: script.Reset}, true
	}
	return script.Step{Op: script.Close}, !m.closed
}

func (m *machine) Owed() int { return 2 }

// Abort leaves the arena to the collector.
func (m *machine) Abort() { m.closed = true }
