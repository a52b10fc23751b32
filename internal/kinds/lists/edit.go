package lists

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/lists/listdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// signed reads an index, the same on every word size.
func signed(arg uint64) int { return int(min(max(int64(arg), math.MinInt32), math.MaxInt32)) }

// resolveRange resolves negative indices, and reports whether they are a range of l.
func (l *list) resolveRange(from, to int) (i, j int, ok bool) {
	i, j = from, to
	if from < 0 {
		i += len(l.want)
	}
	if to < 0 {
		j += len(l.want)
	}
	return i, j, 0 <= i && i <= j && j <= len(l.want)
}

// A change is what every edit comes to: call replaces a range of a list with values.
type change struct {
	from, to int
	values   []int64 // from the models, so the call cannot change them
	call     func() error
}

// changeFor returns the change that a step makes. It reports false for a step that is no edit, or one
// that takes a part that the list lacks.
func (m *listMachine) changeFor(l *list, s script.Step) (change, bool) {
	end, first, second, third := len(l.want), signed(s.Args[0]), signed(s.Args[1]), signed(s.Args[2])
	switch s.Op {
	case listdef.Append:
		values := m.newValues(s.Args[0])
		return change{end, end, values, func() error { return l.TryAppend(values...) }}, true
	case listdef.Extend:
		other := m.nth(s.Args[0])
		return change{end, end, other.want, func() error { return l.TryExtend(other.Slice) }}, true
	case listdef.Insert:
		values := m.newValues(s.Args[0])
		return change{second, second, values, func() error { return l.TryInsert(second, values...) }}, true
	case listdef.Replace:
		values := m.newValues(s.Args[0])
		return change{second, third, values, func() error { return l.TryReplace(second, third, values...) }}, true
	case listdef.InsertPart:
		if i, j, ok := l.resolveRange(second, third); ok {
			m.env.Count(counterOwnParts, 1)
			return change{first, first, l.want[i:j], func() error { return l.TryInsert(first, l.Sub(second, third).View()...) }}, true
		}
	case listdef.ReplacePart:
		if i, _, ok := l.resolveRange(first, end); ok {
			m.env.Count(counterOwnParts, 1)
			return change{second, third, l.want[i:], func() error { return l.TryReplace(second, third, l.View()[i:]...) }}, true
		}
	}
	return change{}, false
}

func (m *listMachine) edit(l *list, s script.Step) (machine.Outcome, *machine.Violation) {
	c, ok := m.changeFor(l, s)
	if !ok || len(l.want)+len(c.values) > 2*mostLength {
		return machine.Skipped, nil
	}
	i, j, ok := l.resolveRange(c.from, c.to)
	if !ok {
		return machine.Refused, m.mustPanic(l, func() { _ = c.call() })
	}
	return m.judgeChange(l, slices.Concat(l.want[:i], c.values, l.want[j:]), c.call())
}

func (m *listMachine) create(s script.Step) (machine.Outcome, *machine.Violation) {
	l := &list{name: s.Name}
	var want []int64
	var err error
	switch {
	case len(m.lists) == mostSlices, s.Op == listdef.Concat && len(m.lists) == 0:
		return machine.Skipped, nil
	case s.Op == listdef.Concat:
		first, middle, second := m.nth(s.Args[0]), m.newValues(1), m.nth(s.Args[1])
		want = slices.Concat(first.want, middle, second.want)
		l.Slice, err = m.arena.Concat(first.View(), middle, second.View())
	default:
		want = m.newValues(s.Args[0])
		l.Slice, err = m.arena.NewSlice(want...)
	}
	if err != nil {
		return machine.Refused, m.judgeRoom(l, len(want), err)
	}
	m.lists = append(m.lists, l)
	m.env.Count(counterSlices, 1)
	return m.judgeChange(l, want, nil)
}

// judgeChange judges a call that, if there was room, has made l hold want.
func (m *listMachine) judgeChange(l *list, want []int64, err error) (machine.Outcome, *machine.Violation) {
	if v := m.judgeRoom(l, len(want), err); v != nil {
		return machine.Done, v
	}
	if err != nil {
		return machine.Refused, m.check(l)
	}
	l.want = want
	if m.env.Picture != nil {
		m.env.Picture.Note(fmt.Sprint(l.View()))
	}
	m.env.Peak(counterLongest, len(want))
	return machine.Done, m.check(l)
}

// judgeRoom judges the error of a call that needs l to hold length elements, and records any growth.
func (m *listMachine) judgeRoom(l *list, length int, err error) *machine.Violation {
	need := 0
	if length > l.capacity {
		for need = leastCapacity; need < length; {
			need *= 2
		}
	}
	switch {
	case need <= m.room && err != nil:
		return blockdef.RuleRefusal.Broke("%v needs room for %d elements, and there is room for %d: %v", l.name, need, m.room, err)
	case need > m.room && !errors.Is(err, allocators.ErrNoSpace):
		return blockdef.RuleBounds.Broke("%v needs room for %d elements, there is room for %d, and the error is %v", l.name, need, m.room, err)
	case err != nil:
		m.env.Count(counterRefused, 1)
	case need > 0:
		m.env.Count(counterGrown, min(l.capacity, 1))
		l.capacity, m.room = need, m.room-need
	}
	return nil
}

func (m *listMachine) remove(l *list, value int64) (machine.Outcome, *machine.Violation) {
	i := slices.Index(l.want, value)
	if removed := l.Remove(value); removed != (i >= 0) {
		return machine.Done, commondef.RuleModel.Broke("removing %d from %v reports %v", value, l.want, removed)
	}
	if i < 0 {
		return machine.Refused, m.check(l)
	}
	l.want = slices.Concat(l.want[:i], l.want[i+1:])
	return machine.Done, m.check(l)
}

// mustPanic makes a call with an index out of range, which must panic and change nothing.
func (m *listMachine) mustPanic(l *list, call func()) (v *machine.Violation) {
	m.env.Count(counterOutOfRange, 1)
	defer func() {
		if recover() != nil {
			v = m.check(l)
		}
	}()
	call()
	return commondef.RuleModel.Broke("an index lies outside the %d elements of %v, and there was no panic", len(l.want), l.name)
}
