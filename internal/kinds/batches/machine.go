package batches

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/allocators"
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

// A batchMachine is one device queue, and what it should hold.
type batchMachine struct {
	env       *machine.Env
	device    gpu.Device
	mock      *mock.Device // the same, or nil
	queue     Queue
	capacity  int
	sizes     []int
	hosts     hosts
	consumers consumers

	model  model.Queue[*batch] // whose capacity is less by the leases
	leases []lease
	pushed int

	armed  int // faults, in all
	fired  int // of those, before the call in hand
	closed bool
	idle   int // steps since it was last of any use
	over   bool
}

type lease struct {
	Lease
	name  script.Name
	batch *batch
}

const (
	mostArmed     = 4 // at once
	mostIdleSteps = 12
	workOfStep    = 3000
)

// Apply makes one step.
func (m *batchMachine) Apply(next *script.Step) (machine.Outcome, *machine.Violation) {
	s := *next
	if m.over || m.idle >= mostIdleSteps && s.Op != batchdef.FreeQueue && s.Op != batchdef.EndLease {
		return machine.Skipped, nil
	}
	m.fired = m.injected()
	outcome, v := m.step(s)
	if outcome == machine.Skipped {
		return outcome, nil
	}
	m.env.AddWork(workOfStep)
	if m.lost() || m.closed && m.model.Len() == 0 {
		m.idle++
	}
	return outcome, m.first(v)
}

// first returns the most telling violation: the device's, since wrong bytes follow from a race.
func (m *batchMachine) first(v *machine.Violation) *machine.Violation {
	return cmp.Or(m.hosts.broke, device.Judge(m.env, m.device), v)
}

func (m *batchMachine) step(s script.Step) (machine.Outcome, *machine.Violation) {
	switch s.Op {
	case queuedef.TryPush, queuedef.Push:
		return m.push(s.Op == queuedef.Push)
	case batchdef.Misfit:
		return machine.Done, m.misfit(s.Args[0])
	case batchdef.TryFront, batchdef.Front:
		return m.front(s.Op == batchdef.Front, int(s.Args[0]%numStreams))
	case queuedef.TryPop, queuedef.Pop:
		return m.pop(s.Op == queuedef.Pop)
	case batchdef.TryTake, batchdef.Take:
		return m.take(s.Op == batchdef.Take, int(s.Args[0]%numStreams), s.Name)
	case batchdef.EndLease:
		return m.endLease(s.Name)
	case queuedef.Len:
		if n := m.queue.Len(); n != m.model.Len() && !m.env.Ignores(queuedef.RuleLen) {
			return machine.Done, queuedef.RuleLen.Broke("Len is %d, and should be %d", n, m.model.Len())
		}
		return machine.Done, nil
	case commondef.Close:
		return machine.Done, m.close()
	case batchdef.FreeQueue:
		if len(m.leases) == 0 {
			return machine.Done, m.free()
		}
	case devicedef.FailNext, batchdef.Elapse:
		return m.meddle(s), nil
	}
	return machine.Skipped, nil
}

// meddle arms a fault of the mock device, or lets it do some work.
func (m *batchMachine) meddle(s script.Step) machine.Outcome {
	switch {
	case m.mock == nil, s.Op == devicedef.FailNext && m.armed-m.fired >= mostArmed:
		return machine.Skipped
	case s.Op == devicedef.FailNext:
		f := device.FaultOf(s.Args[0], s.Args[1], s.Args[2])
		m.mock.Fail(f)
		m.armed++
		m.note("%v fails, at call %d from now; sticky: %v", f.Call, f.Nth, f.Sticky)
	default:
		for left := s.Args[0]; left > 0 && m.mock.Step(); {
			left--
		}
	}
	return machine.Done
}

func (m *batchMachine) injected() int {
	if m.mock == nil {
		return 0
	}
	return m.mock.Injected()
}

func (m *batchMachine) lost() bool { return m.mock != nil && m.mock.Lost() }

// faulted judges the error of the call just made, and reports whether a device fault explains it.
// shut says that the model has failed the call with ErrClosed.
func (m *batchMachine) faulted(call string, err error, shut bool) (bool, *machine.Violation) {
	fired := m.injected() > m.fired
	if err != nil {
		m.note("%s: %v", call, err)
	}
	switch {
	case errors.Is(err, mock.ErrInjected) && (fired || m.lost()):
		m.env.Count(counterFaults, 1)
		return true, nil
	case fired:
		return false, queuedef.RuleError.Broke("the device failed during %s, which returned %v", call, err)
	case shut && !errors.Is(err, allocators.ErrClosed):
		return false, queuedef.RuleClosed.Broke("%s after Close returned %v, and not ErrClosed", call, err)
	case !shut && err != nil:
		return false, queuedef.RuleError.Broke("%s failed: %v", call, err)
	}
	return false, nil
}

func (m *batchMachine) close() *machine.Violation {
	_, v := m.faulted("Close", m.queue.Close(), false)
	m.closed = true
	m.model.Close()
	for _, b := range m.model.Items() {
		m.hosts.expectReleased(b, "Close")
	}
	return v
}

// free ends the queue, with whatever is in it and whatever kernels still read it, and then the device.
func (m *batchMachine) free() *machine.Violation {
	for again := true; again; again = again && !m.lost() {
		var v *machine.Violation
		if again, v = m.faulted("Free", m.queue.Free(), false); v != nil {
			return v
		}
		m.fired = m.injected()
	}
	for _, b := range m.model.Items() {
		m.hosts.expectReleased(b, "Free")
	}
	if v := m.Audit(); v != nil {
		return v
	}
	m.dismantle()
	return device.Close(m.env, m.device)
}

// dismantle gives back what the machine itself has from the device.
func (m *batchMachine) dismantle() {
	if m.over = true; m.mock != nil {
		m.mock.Disarm()
	}
	// Errors say nothing new: the device is lost, or the thing was never made.
	_ = m.device.Synchronize(context.Background())
	for _, s := range m.consumers.streams {
		if s != nil {
			_ = s.Close()
		}
	}
	_ = m.device.Free(m.consumers.onDevice)
	_ = m.device.FreePinned(m.consumers.onHost)
	_ = m.device.FreePinned(m.hosts.memory)
}

// Audit waits for the consumers' kernels, and checks what they read.
func (m *batchMachine) Audit() *machine.Violation {
	if m.over {
		return nil
	}
	if m.mock != nil {
		m.mock.Drain()
	}
	var v *machine.Violation
	for stream := range numStreams {
		v = cmp.Or(v, m.verify(stream))
	}
	return m.first(v)
}

// NextTeardownStep ends the leases, checks each batch that is left, and frees the queue.
func (m *batchMachine) NextTeardownStep() (script.Step, bool) {
	switch {
	case m.over:
		return script.Step{}, false
	case len(m.leases) > 0:
		return script.Step{Op: batchdef.EndLease, Name: m.leases[0].name}, true
	case m.model.Len() > 0 && !m.lost():
		return script.Step{Op: batchdef.Take}, true
	}
	return script.Step{Op: batchdef.FreeQueue}, true
}

// TeardownSteps estimates the steps of NextTeardownStep.
func (m *batchMachine) TeardownSteps() int { return len(m.leases) + 2*m.model.Len() + 1 }

// Abort frees what it can, which matters on a real device.
func (m *batchMachine) Abort() {
	if m.over || m.mock != nil {
		return
	}
	for _, l := range m.leases {
		_ = l.Done(nil)
	}
	_ = m.queue.Free()
	m.dismantle()
	_ = m.device.Close()
}

// note takes any, because its arguments are those of fmt.Sprintf.
func (m *batchMachine) note(format string, args ...any) {
	if m.env.Picture != nil {
		m.env.Picture.Note(fmt.Sprintf(format, args...))
	}
}
