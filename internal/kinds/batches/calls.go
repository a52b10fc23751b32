package batches

import (
	"errors"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/kinds/batches/batchdef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

func (m *batchMachine) push(wait bool) (machine.Outcome, *machine.Violation) {
	full := m.model.Len() == m.model.Capacity
	if wait && full && !m.closed {
		return machine.Skipped, nil
	}
	b := m.hosts.prepare()
	ok, err := m.queue.Push(wait, b.buffers)
	if !ok {
		m.hosts.takeBack(b)
	}
	switch faulted, v := m.judgeError("Push", err, m.closed); {
	case v != nil || faulted || m.closed:
		return machine.Refused, v
	case ok && full:
		return machine.Done, queuedef.RuleOverfull.Broke("Push succeeded, and all %d slots were in use", m.capacity)
	case full:
		return machine.Refused, nil
	case !ok:
		return machine.Refused, queuedef.RuleFull.Broke("TryPush said full, with %d of %d slots in use", m.model.Len()+len(m.leases), m.capacity)
	}
	_, _ = m.model.TryPush(b) // it is open, and has room
	m.note("batch %d", b.number)
	m.env.Count(counterPushed, 1)
	m.env.Peak(counterWraps, m.pushed/m.capacity)
	if m.pushed++; m.model.Len() == m.model.Capacity {
		m.env.Count(counterFull, 1)
	}
	return machine.Done, nil
}

const misfitKinds = 4

// pushWrongSize pushes a batch that has a column too few or too many, or a last one a byte short or long.
func (m *batchMachine) pushWrongSize(kind uint64) *machine.Violation {
	b := m.hosts.prepare()
	columns, last := slices.Clone(b.buffers), len(b.buffers)-1
	switch kind % misfitKinds {
	case 0:
		columns[last] = columns[last].Slice(0, columns[last].Len()-1)
	case 1:
		columns[last] = m.hosts.longer(columns[last])
	case 2:
		columns = columns[:last]
	case 3:
		columns = append(columns, columns[0])
	}
	ok, err := m.queue.Push(false, columns)
	if ok || !errors.Is(err, allocators.ErrSize) {
		return batchdef.RuleBatch.Broke("TryPush of a batch of the wrong size returned %v and %v, and not ErrSize", ok, err)
	}
	m.hosts.takeBack(b)
	return nil
}

// oldest returns the batch at the front, or nil.
func (m *batchMachine) oldest() *batch {
	if items := m.model.Items(); len(items) > 0 {
		return items[0]
	}
	return nil
}

// judgeConsumerCall judges a Front, Pop or Take, and reports whether it succeeded, on the oldest batch.
func (m *batchMachine) judgeConsumerCall(call string, ok bool, err error) (bool, *machine.Violation) {
	b := m.oldest()
	switch faulted, v := m.judgeError(call, err, m.closed && b == nil); {
	case v != nil || faulted:
		return false, v
	case ok && b == nil:
		return false, queuedef.RulePhantom.Broke("%s succeeded, and the queue is empty", call)
	case !ok && b != nil && b.delivered:
		return false, queuedef.RuleLost.Broke("Try%s said no, and batch %d has landed", call, b.number)
	case ok:
		m.note("batch %d", b.number)
		m.hosts.expectReleased(b, call)
	}
	return ok, nil
}

func (m *batchMachine) wouldWait(wait bool) bool { return wait && m.model.Len() == 0 && !m.closed }

// startConsumer launches kernels on the oldest batch. A batch stays with the first stream that the host
// does not wait for, since the reuse of its slot can be ordered after only one.
func (m *batchMachine) startConsumer(columns []gpu.Ptr, stream int) *machine.Violation {
	b := m.oldest()
	if b.delivered = true; b.stream == 0 {
		b.stream = stream
	}
	return m.consume(b, columns)
}

func (m *batchMachine) front(wait bool, stream int) (machine.Outcome, *machine.Violation) {
	if m.wouldWait(wait) {
		return machine.Skipped, nil
	}
	columns, ok, err := m.queue.Front(wait)
	if ok, v := m.judgeConsumerCall("Front", ok, err); !ok {
		return machine.Refused, v
	}
	return machine.Done, m.startConsumer(columns, stream)
}

func (m *batchMachine) pop(wait bool) (machine.Outcome, *machine.Violation) {
	if m.wouldWait(wait) {
		return machine.Skipped, nil
	}
	var after gpu.Stream
	if b := m.oldest(); b != nil {
		after = m.consumerStream(b)
	}
	ok, err := m.queue.Pop(wait, after)
	if ok, v := m.judgeConsumerCall("Pop", ok, err); !ok {
		return machine.Refused, v
	}
	_, _, _ = m.model.TryPop() // judgeConsumerCall has made sure that there is one
	return machine.Done, nil
}

func (m *batchMachine) take(wait bool, stream int, name script.Name) (machine.Outcome, *machine.Violation) {
	if m.wouldWait(wait) {
		return machine.Skipped, nil
	}
	l, ok, err := m.queue.Take(wait)
	if ok, v := m.judgeConsumerCall("Take", ok, err); !ok {
		return machine.Refused, v
	}
	v := m.startConsumer(l.Columns, stream)
	b, _, _ := m.model.TryPop()
	m.leases = append(m.leases, lease{l, name, b})
	m.model.Capacity--
	m.env.Peak(counterMostLeases, len(m.leases))
	return machine.Done, v
}

func (m *batchMachine) endLease(name script.Name) (machine.Outcome, *machine.Violation) {
	i := slices.IndexFunc(m.leases, func(l lease) bool { return l.name == name })
	if i < 0 {
		return machine.Skipped, nil
	}
	l := m.leases[i]
	if faulted, v := m.judgeError("Done", l.Done(m.consumerStream(l.batch)), false); v != nil || faulted && !m.lost() {
		return machine.Refused, v
	}
	m.leases = slices.Delete(m.leases, i, i+1)
	m.model.Capacity++
	return machine.Done, nil
}

func (m *batchMachine) close() *machine.Violation {
	_, v := m.judgeError("Close", m.queue.Close(), false)
	m.closed = true
	m.model.Close()
	for _, b := range m.model.Items() {
		m.hosts.expectReleased(b, "Close")
	}
	return v
}
