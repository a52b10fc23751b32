package main

import (
	"cmp"
	"context"

	"pgregory.net/rapid"

	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/props"
)

// A queueTest compares a queue with a slice, and makes no call that should wait.
type queueTest struct {
	props.Queue
	holds      int // -1 if it is never full
	overwrites bool
	items      []uint64
	pushed     uint64
	calls      *int
}

func plainQueue(t *rapid.T, d *defect.Queue, calls *int) {
	p := d.Promises
	least := cmp.Or(p.MinCapacity, 1)
	capacity := rapid.IntRange(least, cmp.Or(p.MaxCapacity, max(least, 16))).Draw(t, "capacity")
	q, err := d.Open(capacity)
	must(t, err)
	m := &queueTest{Queue: q, holds: capacity, overwrites: p.Overwrites, calls: calls}
	if p.Unbounded {
		m.holds = -1
	} else if p.Holds != nil {
		m.holds = p.Holds(capacity)
	}
	actions := map[string]func(*rapid.T){"push": m.push, "pop": m.pop, "": m.check}
	for _, extra := range q.Extra {
		actions[extra.Name] = func(t *rapid.T) {
			arg := rapid.Uint64Range(0, uint64(2*capacity)).Draw(t, "arg")
			*calls++
			if must(t, extra.Run(arg)); extra.Resets {
				m.items = nil
			}
		}
	}
	t.Repeat(actions)
	if q.Close != nil {
		*calls++
		must(t, q.Close())
	}
}

func (m *queueTest) push(t *rapid.T) {
	if m.overwrites && len(m.items) == m.holds {
		m.items = m.items[1:]
	}
	room, waits := len(m.items) != m.holds, rapid.Bool().Draw(t, "waits")
	ok, err := false, error(nil)
	m.pushed++
	*m.calls++
	if room && m.Push != nil && (waits || m.TryPush == nil) {
		ok, err = true, m.Push(context.Background(), m.pushed)
	} else if m.TryPush != nil {
		ok, err = m.TryPush(m.pushed)
	}
	if must(t, err); ok != room {
		t.Fatal("the push disagrees with the model")
	}
	if ok {
		m.items = append(m.items, m.pushed)
	}
}

func (m *queueTest) pop(t *rapid.T) {
	some, waits := len(m.items) > 0, rapid.Bool().Draw(t, "waits")
	v, ok, err := uint64(0), false, error(nil)
	*m.calls++
	if some && m.Pop != nil && (waits || m.TryPop == nil) {
		v, err = m.Pop(context.Background())
		ok = true
	} else if m.TryPop != nil {
		v, ok, err = m.TryPop()
	}
	if must(t, err); ok != some || ok && v != m.items[0] {
		t.Fatal("the pop disagrees with the model")
	}
	if ok {
		m.items = m.items[1:]
	}
}

func (m *queueTest) check(t *rapid.T) {
	if m.Len != nil && m.Len() != len(m.items) {
		t.Fatal("the length disagrees with the model")
	}
	if m.Validate != nil {
		must(t, m.Validate())
	}
}
