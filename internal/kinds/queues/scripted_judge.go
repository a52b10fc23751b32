package queues

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
)

// Judge applies the calls of one step to the model, and checks their results. They may have overlapped,
// so it takes the order that is most likely to be legal: a pop that the model can serve goes before any
// push. The calls that failed are judged last.
func (m *queueMachine) Judge() *machine.Violation {
	var room [2][waiting.MostWaiters + waiting.MostDeferred + 1]*scriptedCall
	succeeded := [2][]*scriptedCall{room[in][:0], room[out][:0]}
	for _, c := range m.calls.Returned {
		if c.ok {
			succeeded[c.side] = append(succeeded[c.side], c)
		}
	}
	tie := m.tie(succeeded[in])
	for len(succeeded[in])+len(succeeded[out]) > 0 {
		var v *machine.Violation
		if len(succeeded[in]) == 0 || len(succeeded[out]) > 0 && m.model.Len() > 0 {
			succeeded[out], v = m.judgePops(succeeded[out])
		} else {
			succeeded[in], v = succeeded[in][1:], m.judgePush(succeeded[in][0], tie)
		}
		if v != nil {
			return v
		}
	}
	if m.closed {
		m.model.Close()
	}
	for _, c := range m.calls.Returned {
		m.calls.Count(&c.Waiter, c.ok)
		if v := m.judgeFailure(c); v != nil {
			return m.blame(c, v)
		}
	}
	return nil
}

// tie gives one key to pushes that overlapped, since their items may come out in any order, and returns
// it. If they did not overlap it returns 0.
func (m *queueMachine) tie(pushes []*scriptedCall) uint64 {
	if len(pushes) < 2 || !slices.ContainsFunc(pushes, func(c *scriptedCall) bool { return c.Parked }) {
		return 0
	}
	if m.tieKeys == nil {
		m.tieKeys = map[uint64]uint64{}
	}
	key := pushes[0].value | tieBit
	for _, c := range pushes {
		m.tieKeys[c.value] = key
	}
	return key
}

// tieBit is set in the key of tied values, and in no value that is pushed.
const tieBit = 1 << 63

// key returns what stands for a value in the model: itself, or one key for all that are tied with it.
func (m *queueMachine) key(value uint64) uint64 {
	if key, ok := m.tieKeys[value]; ok {
		return key
	}
	if value >= tieBit {
		return 0 // never pushed
	}
	return value
}

// describeKey spells the values that a key stands for.
func (m *queueMachine) describeKey(key uint64) string {
	if key < tieBit {
		return m.bits.spell(key)
	}
	var values []uint64
	for value, k := range m.tieKeys {
		if k == key {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	spelt := make([]string, len(values))
	for i, value := range values {
		spelt[i] = m.bits.spell(value)
	}
	return fmt.Sprint("one of ", spelt)
}

// judgePush applies a push that succeeded to the model, under the key tie if that is not 0.
func (m *queueMachine) judgePush(c *scriptedCall, tie uint64) *machine.Violation {
	if m.p.Overwrites && m.model.Len() == m.holds {
		m.env.Count(counterOverwritten, 1)
	}
	switch ok, err := m.model.TryPush(cmp.Or(tie, c.value)); {
	case err != nil:
		return m.blame(c, queuedef.RuleClosed.Broke("%s succeeded after Close", waiting.Title(c)).Under("CloseDrains"))
	case !ok:
		v := queuedef.RuleOverfull.Broke("%s succeeded, and the queue already held %s", waiting.Title(c), m.describeFill(m.holds))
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
		m.env.Peak(counterWraps, (m.pushed-1)/m.capacity)
	} else {
		m.env.Peak(counterWraps, (m.pushed-1)/m.holds)
	}
	return nil
}

// judgePops takes the model's oldest item, finds the pop that gave it, and returns the other pops.
func (m *queueMachine) judgePops(pops []*scriptedCall) ([]*scriptedCall, *machine.Violation) {
	want, ok, _ := m.model.TryPop()
	if i := slices.IndexFunc(pops, func(c *scriptedCall) bool { return m.key(c.value) == want }); ok && i >= 0 {
		delete(m.tieKeys, pops[i].value)
		return slices.Delete(pops, i, i+1), nil
	}
	c := pops[0]
	var v *machine.Violation
	switch {
	case !ok:
		v = queuedef.RulePhantom.Broke("%s gave %s, and the queue is empty", waiting.Title(c), c.result())
	case slices.Contains(m.model.Items(), m.key(c.value)):
		v = queuedef.RuleOrder.Broke("%s gave %s, and the oldest item is %s", waiting.Title(c), c.result(), m.describeKey(want))
	default:
		v = queuedef.RulePhantom.Broke("%s gave %s, which is not in the queue; the oldest item is %s", waiting.Title(c), c.result(), m.describeKey(want))
	}
	return nil, m.blame(c, v)
}

// judgeFailure checks that a call which moved no item had a reason to fail.
func (m *queueMachine) judgeFailure(c *scriptedCall) *machine.Violation {
	switch {
	case c.ok:
		m.spuriousFails = 0
		return nil
	case c.Cancelled, c.contended && c.err == nil && m.p.SpuriousFail && (c.excused || m.allowSpuriousFail()):
		return nil
	case m.closed:
		// TryPop may just say that the queue is closed, if there is a Pop to give what is left.
		if c.side == in || c.excused || m.model.Len() == 0 || !c.blocking && m.queue.canBlock(out) {
			return nil
		}
		return queuedef.RuleClosed.Broke("%s gave %s after Close, with %s left", waiting.Title(c), c.result(), items(m.model.Len())).Under("CloseDrains")
	case c.err != nil:
		return unexpected(waiting.Title(c), &c.call)
	case c.excused:
		return nil
	}
	v := refusal(&c.call, "the queue holds "+m.describeFill(m.model.Len()))
	switch {
	case c.contended && m.p.SpuriousFail:
		v.Message += "; it has said so for longer than StepTimeout"
	case c.contended:
		v.Advice = spuriousAdvice
	case c.side == in && m.p.Overwrites:
		v.Under("Overwrites")
	case c.side == in:
		v.Advice = holdsAdvice
	}
	return v
}

// allowSpuriousFail reports whether a Try call may fail once more just because a waiter is inside the
// queue. It may for about a timeout. Without a limit, teardown would never end where only a Try call can
// serve the waiter.
func (m *queueMachine) allowSpuriousFail() bool {
	const withoutPause, pause = 64, 10 * time.Millisecond
	if m.spuriousFails++; m.spuriousFails > withoutPause {
		time.Sleep(pause)
	}
	return time.Duration(m.spuriousFails-withoutPause)*pause < max(m.env.Timeout, waiting.LeastHangTime)
}

// blame marks the call that broke a rule, and returns v.
func (m *queueMachine) blame(c *scriptedCall, v *machine.Violation) *machine.Violation {
	return m.calls.Blame(c, v).ShownBy("%s", c.sameResult())
}
