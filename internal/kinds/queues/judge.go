package queues

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
)

const (
	holdsAdvice    = "If the queue holds more or fewer items than its capacity, say so with the promise Holds or Unbounded."
	spuriousAdvice = "If a Try call may fail just because it overlaps another call, promise SpuriousFail."
)

// judge holds the calls of one step against the model. They may have overlapped, so it gives them
// the order that suits them best: any pop that the model can serve goes before any push.
func (m *queueMachine) judge() *machine.Violation {
	var room [2][mostWaiters + mostQueued + 1]*scripted
	passed := [2][]*scripted{room[in][:0], room[out][:0]}
	for _, c := range m.made {
		if c.ok {
			passed[c.side] = append(passed[c.side], c)
		}
	}
	tie := m.tie(passed[in])
	for len(passed[in])+len(passed[out]) > 0 {
		var v *machine.Violation
		if len(passed[in]) == 0 || len(passed[out]) > 0 && m.model.Len() > 0 {
			passed[out], v = m.judgePops(passed[out])
		} else {
			passed[in], v = passed[in][1:], m.judgePush(passed[in][0], tie)
		}
		if v != nil {
			return v
		}
	}
	if m.closed {
		m.model.Close()
	}
	for _, c := range m.made {
		m.countWaiter(c)
		if v := m.judgeFailure(c); v != nil {
			return m.blame(c, v)
		}
	}
	return nil
}

// tie returns the one key of some pushes that overlapped, whose items may come out in any order. If
// they did not overlap it returns 0.
func (m *queueMachine) tie(pushes []*scripted) uint64 {
	if len(pushes) < 2 || !slices.ContainsFunc(pushes, func(c *scripted) bool { return c.parked }) {
		return 0
	}
	if m.tied == nil {
		m.tied = map[uint64]uint64{}
	}
	key := pushes[0].value | tieBit
	for _, c := range pushes {
		m.tied[c.value] = key
	}
	return key
}

const tieBit = 1 << 63

// key returns what stands for a value in the model: itself, or one key for all that are tied with it.
func (m *queueMachine) key(value uint64) uint64 {
	if key, ok := m.tied[value]; ok {
		return key
	}
	if value >= tieBit {
		return 0 // never pushed
	}
	return value
}

// spell returns the values that a key stands for.
func (m *queueMachine) spell(key uint64) string {
	if key < tieBit {
		return fmt.Sprint(key)
	}
	var values []uint64
	for value, k := range m.tied {
		if k == key {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return fmt.Sprint("one of ", values)
}

func (m *queueMachine) judgePush(c *scripted, tie uint64) *machine.Violation {
	switch ok, err := m.model.TryPush(cmp.Or(tie, c.value)); {
	case err != nil:
		return m.blame(c, queuedef.RuleClosed.Broke("%s succeeded after Close", c.title()).Under("CloseDrains"))
	case !ok:
		v := queuedef.RuleOverfull.Broke("%s succeeded, and the queue already held %s", c.title(), m.load(m.holds))
		v.Advice = holdsAdvice
		return m.blame(c, v)
	}
	m.pushed++
	m.env.Count(counterPushed, 1)
	m.env.Peak(counterMostItems, m.model.Len())
	if m.model.Len() == m.holds {
		m.env.Count(counterFull, 1)
	}
	if m.p.Unbounded {
		m.env.Peak(counterLaps, (m.pushed-1)/m.capacity)
	} else {
		m.env.Peak(counterLaps, (m.pushed-1)/m.holds)
	}
	return nil
}

// judgePops finds the pop that gave the model's oldest item, and returns the others.
func (m *queueMachine) judgePops(pops []*scripted) ([]*scripted, *machine.Violation) {
	want, ok, _ := m.model.TryPop()
	if i := slices.IndexFunc(pops, func(c *scripted) bool { return m.key(c.value) == want }); ok && i >= 0 {
		delete(m.tied, pops[i].value)
		return slices.Delete(pops, i, i+1), nil
	}
	c := pops[0]
	var v *machine.Violation
	switch {
	case !ok:
		v = queuedef.RulePhantom.Broke("%s gave %d, and the queue is empty", c.title(), c.value)
	case slices.Contains(m.model.Items(), m.key(c.value)):
		v = queuedef.RuleOrder.Broke("%s gave %d, and the oldest item is %s", c.title(), c.value, m.spell(want))
	default:
		v = queuedef.RulePhantom.Broke("%s gave %d, which is not in the queue; the oldest item is %s", c.title(), c.value, m.spell(want))
	}
	return nil, m.blame(c, v)
}

// judgeFailure judges a call that moved no item.
func (m *queueMachine) judgeFailure(c *scripted) *machine.Violation {
	switch {
	case c.ok:
		m.balked = 0
		return nil
	case c.cancelled, c.contended && c.err == nil && m.p.SpuriousFail && (c.excused || m.mayBalk()):
		return nil
	case m.closed:
		// TryPop may just say that the queue is closed, if there is a Pop to give what is left.
		if c.side == in || c.excused || m.model.Len() == 0 || !c.blocking && m.queue.canBlock(out) {
			return nil
		}
		return queuedef.RuleClosed.Broke("%s gave %s after Close, with %s left", c.title(), c.result(), items(m.model.Len())).Under("CloseDrains")
	case c.err != nil:
		return unexpected(c.title(), &c.call)
	case c.excused:
		return nil
	}
	v := refusal(&c.call, "the queue holds "+m.load(m.model.Len()))
	switch {
	case c.contended && m.p.SpuriousFail:
		v.Message += "; it has said so for longer than StepTimeout"
	case c.contended:
		v.Advice = spuriousAdvice
	case c.side == in:
		v.Advice = holdsAdvice
	}
	return v
}

// mayBalk allows one more spurious failure beside a waiter. There is an end to them, or a run whose
// waiter can only be served by a Try call would have none.
func (m *queueMachine) mayBalk() bool {
	const free, pause = 64, 10 * time.Millisecond
	if m.balked++; m.balked > free {
		time.Sleep(pause)
	}
	return time.Duration(m.balked-free)*pause < max(m.env.Timeout, leastPatience)
}

// refusal is the violation of a Try call that had no reason to fail.
func refusal(c *call, truth string) *machine.Violation {
	rule := [...]machine.Rule{in: queuedef.RuleFull, out: queuedef.RuleLost}[c.side]
	return rule.Broke("%s said %s, and %s", c.request(), c.result(), truth)
}

// unexpected is the violation of a call that had no reason to return an error.
func unexpected(title string, c *call) *machine.Violation {
	v := queuedef.RuleError.Broke("%s failed on an open queue: %v", title, c.err)
	if !c.blocking {
		v.Advice = "On a full or empty queue, a Try call returns false and no error."
	}
	return v
}

func (m *queueMachine) countWaiter(c *scripted) {
	switch {
	case !c.parked:
	case c.ok:
		m.env.Count(counterWoken, 1)
	case c.cancelled:
		m.env.Count(counterCancelled, 1)
	default:
		m.env.Count(counterClosedOn, 1)
	}
}

// load says how full a queue of n items is.
func (m *queueMachine) load(n int) string {
	if m.p.Unbounded {
		return items(n)
	}
	return fmt.Sprintf("%d of %d", n, m.holds)
}

func items(n int) string {
	if n == 1 {
		return "1 item"
	}
	return fmt.Sprint(n, " items")
}
