package batches

import (
	"cmp"
	"fmt"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/kinds/batches/batchdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/model"
)

// A batchMachine is one device queue beside its model.
type batchMachine struct {
	env       *machine.Env
	device    gpu.Device
	mock      *mock.Device // the same, or nil
	queue     Queue
	capacity  int
	sizes     []int
	hosts     hostBuffers
	consumers consumers

	model  model.Queue[*batch] // its capacity is the slots that are not leased
	leases []lease
	pushed int

	armed        int // faults that steps have armed
	fired        int // how many of those had been injected before the call in hand
	closed       bool
	uselessSteps int  // made since the device was lost, or the queue closed and empty
	finished     bool // the queue has been freed
}

// A lease is a Lease that has not ended, with its name in the script.
type lease struct {
	Lease
	name  script.Name
	batch *batch
}

const (
	mostArmed        = 4  // faults at once
	mostUselessSteps = 12 // after which only teardown is left
	workOfStep       = 3000
)

// Apply makes one step.
func (m *batchMachine) Apply(next *script.Step) (machine.Outcome, *machine.Violation) {
	s := *next
	if m.finished || m.uselessSteps >= mostUselessSteps && s.Op != batchdef.FreeQueue && s.Op != batchdef.EndLease {
		return machine.Skipped, nil
	}
	m.fired = m.injected()
	outcome, v := m.step(s)
	if outcome == machine.Skipped {
		return outcome, nil
	}
	m.env.AddWork(workOfStep)
	if m.lost() || m.closed && m.model.Len() == 0 {
		m.uselessSteps++
	}
	return outcome, m.nearestToCause(v)
}

// nearestToCause returns the violation that is nearest to the cause: the release callback's, then the
// device's, and only then v, since wrong bytes follow from either.
func (m *batchMachine) nearestToCause(v *machine.Violation) *machine.Violation {
	return cmp.Or(m.hosts.violation, device.Judge(m.env, m.device), v)
}

func (m *batchMachine) step(s script.Step) (machine.Outcome, *machine.Violation) {
	switch s.Op {
	case queuedef.TryPush, queuedef.Push:
		return m.push(s.Op == queuedef.Push)
	case batchdef.Misfit:
		return machine.Done, m.pushWrongSize(s.Args[0])
	case batchdef.TryFront, batchdef.Front:
		return m.front(s.Op == batchdef.Front, int(s.Args[0]%numStreams))
	case queuedef.TryPop, queuedef.Pop:
		return m.pop(s.Op == queuedef.Pop)
	case batchdef.TryTake, batchdef.Take:
		return m.take(s.Op == batchdef.Take, int(s.Args[0]%numStreams), s.Name)
	case batchdef.EndLease:
		return m.endLease(s.Name)
	case queuedef.Len:
		if n := m.queue.Len(); n != m.model.Len() {
			return machine.Done, m.env.UnlessIgnored(queuedef.RuleLen.Broke("Len is %d, and should be %d", n, m.model.Len()))
		}
		return machine.Done, nil
	case commondef.Close:
		return machine.Done, m.close()
	case batchdef.FreeQueue:
		if len(m.leases) == 0 {
			return machine.Done, m.free()
		}
	case devicedef.FailNext, batchdef.Elapse:
		return m.controlMock(s), nil
	}
	return machine.Skipped, nil
}

// note sets the comment beside the step in a picture. It takes any, as fmt.Sprintf does.
func (m *batchMachine) note(format string, args ...any) {
	if m.env.Picture != nil {
		m.env.Picture.Note(fmt.Sprintf(format, args...))
	}
}
