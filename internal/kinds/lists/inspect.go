package lists

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// inspect makes every call that only reads, on a part of l, and then checks that appending to the part
// leaves the rest of l alone.
func (m *listMachine) inspect(l *list, s script.Step) *machine.Violation {
	value, from, to := int64(s.Args[0]), signed(s.Args[1]), signed(s.Args[2])
	i, j, ok := l.resolveRange(from, to)
	if !ok {
		return m.mustPanic(l, func() { l.Sub(from, to) })
	}
	part := &list{Slice: l.Sub(from, to), name: l.name, want: l.want[i:j], capacity: j - i}
	other := m.nth(s.Args[0])
	m.env.AddWork(uint64(256 * (j - i)))
	if v := cmp.Or(
		m.check(part),
		checkAnswer("Index", part, part.Index(value), slices.Index(part.want, value)),
		checkAnswer("Contains", part, part.Contains(value), slices.Contains(part.want, value)),
		checkAnswer("Equal", part, part.Equal(other.Slice), slices.Equal(part.want, other.want)),
		checkAnswer("String", part, part.String(), fmt.Sprint(part.want)),
		checkAnswer("All", part, yieldsAll(part.All(), part.want, 0, 1), true),
		checkAnswer("Backward", part, yieldsAll(part.Backward(), part.want, j-i-1, -1), true),
		m.inspectAtAndLast(l, from, i),
	); v != nil {
		return v
	}
	if value%4 != 3 { // in most steps, do not append, which would use up the arena
		return nil
	}
	_, v := m.judgeChange(part, slices.Concat(part.want, []int64{value}), part.TryAppend(value))
	return cmp.Or(v, m.check(l))
}

// inspectAtAndLast checks At(index), which is element i, and Last.
func (m *listMachine) inspectAtAndLast(l *list, index, i int) *machine.Violation {
	if i == len(l.want) {
		return m.mustPanic(l, func() { l.At(index) })
	}
	return cmp.Or(checkAnswer("At", l, l.At(index), l.want[i]), checkAnswer("Last", l, l.Last(), l.want[len(l.want)-1]))
}

func checkAnswer[T comparable](method string, l *list, got, want T) *machine.Violation {
	if got == want {
		return nil
	}
	return commondef.RuleModel.Broke("%s on %v, from %v, gives %v, and should give %v", method, l.want, l.name, got, want)
}

// yieldsAll reports whether seq yields all of want, from index next in steps of stride.
func yieldsAll(seq iter.Seq2[int, int64], want []int64, next, stride int) bool {
	left := len(want)
	for i, v := range seq {
		if left == 0 || i != next || v != want[i] {
			return false
		}
		next, left = next+stride, left-1
	}
	return left == 0
}
