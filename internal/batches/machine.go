package batches

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/device"
	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/model"
)

// A machine is one device queue, and what it should hold.
type machine struct {
	env       *engine.Env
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
func (m *machine) Apply(next *script.Step) (engine.Outcome, *engine.Violation) {
	s := *next
	if m.over || m.idle >= mostIdleSteps && s.Op != script.FreeQueue && s.Op != script.EndLease {
		return engine.Skipped, nil
	}
	m.fired = m.injected()
	outcome, v := m.step(s)
	if outcome == engine.Skipped {
		return outcome, nil
	}
	m.env.Spend(workOfStep)
	if m.lost() || m.closed && m.model.Len() == 0 {
		m.idle++
	}
	return outcome, m.first(v)
}

// first returns the most telling violation: the device's, since wrong bytes follow from a race.
func (m *machine) first(v *engine.Violation) *engine.Violation {
	return cmp.Or(m.hosts.broke, device.Judge(m.env, m.device), v)
}

func (m *machine) step(s script.Step) (engine.Outcome, *engine.Violation) {
	switch s.Op {
	case script.TryPush, script.Push:
		return m.push(s.Op == script.Push)
	case script.Misfit:
		return engine.Done, m.misfit(s.Args[0])
	case script.TryFront, script.Front:
		return m.front(s.Op == script.Front, int(s.Args[0]%numStreams))
	case script.TryPop, script.Pop:
		return m.pop(s.Op == script.Pop)
	case script.TryTake, script.Take:
		return m.take(s.Op == script.Take, int(s.Args[0]%numStreams), s.Name)
	case script.EndLease:
		return m.endLease(s.Name)
	case script.Len:
		if n := m.queue.Len(); n != m.model.Len() && !m.env.Ignores(engine.RuleLen) {
			return engine.Done, engine.RuleLen.Broke("Len is %d, and should be %d", n, m.model.Len())
		}
		return engine.Done, nil
	case script.Close:
		return engine.Done, m.close()
	case script.FreeQueue:
		if len(m.leases) == 0 {
			return engine.Done, m.free()
		}
	case script.FailNext, script.Elapse:
		return m.meddle(s), nil
	}
	return engine.Skipped, nil
}

// meddle arms a fault of the mock device, or lets it do some work.
func (m *machine) meddle(s script.Step) engine.Outcome {
	switch {
	case m.mock == nil, s.Op == script.FailNext && m.armed-m.fired >= mostArmed:
		return engine.Skipped
	case s.Op == script.FailNext:
		f := device.FaultOf(s.Args[0], s.Args[1], s.Args[2])
		m.mock.Fail(f)
		m.armed++
		m.note("%v fails, at call %d from now; sticky: %v", f.Call, f.Nth, f.Sticky)
	default:
		for left := s.Args[0]; left > 0 && m.mock.Step(); {
			left--
		}
	}
	return engine.Done
}

func (m *machine) injected() int {
	if m.mock == nil {
		return 0
	}
	return m.mock.Injected()
}

func (m *machine) lost() bool { return m.mock != nil && m.mock.Lost() }

// faulted judges the error of the call just made, and reports whether a device fault explains it.
// shut says that the model has failed the call with ErrClosed.
func (m *machine) faulted(call string, err error, shut bool) (bool, *engine.Violation) {
	fired := m.injected() > m.fired
	if err != nil {
		m.note("%s: %v", call, err)
	}
	switch {
	case errors.Is(err, mock.ErrInjected) && (fired || m.lost()):
		m.env.Count(markFaults, 1)
		return true, nil
	case fired:
		return false, engine.RuleError.Broke("the device failed during %s, which returned %v", call, err)
	case shut && !errors.Is(err, allocators.ErrClosed):
		return false, engine.RuleClosed.Broke("%s after Close returned %v, and not ErrClosed", call, err)
	case !shut && err != nil:
		return false, engine.RuleError.Broke("%s failed: %v", call, err)
	}
	return false, nil
}

func (m *machine) close() *engine.Violation {
	_, v := m.faulted("Close", m.queue.Close(), false)
	m.closed = true
	m.model.Close()
	for _, b := range m.model.Items() {
		m.hosts.expectReleased(b, "Close")
	}
	return v
}

// free ends the queue, with whatever is in it and whatever kernels still read it, and then the device.
func (m *machine) free() *engine.Violation {
	for again := true; again; again = again && !m.lost() {
		var v *engine.Violation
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
func (m *machine) dismantle() {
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
func (m *machine) Audit() *engine.Violation {
	if m.over {
		return nil
	}
	if m.mock != nil {
		m.mock.Drain()
	}
	var v *engine.Violation
	for stream := range numStreams {
		v = cmp.Or(v, m.verify(stream))
	}
	return m.first(v)
}

// Wind ends the leases, checks each batch that is left, and frees the queue.
func (m *machine) Wind() (script.Step, bool) {
	switch {
	case m.over:
		return script.Step{}, false
	case len(m.leases) > 0:
		return script.Step{Op: script.EndLease, Name: m.leases[0].name}, true
	case m.model.Len() > 0 && !m.lost():
		return script.Step{Op: script.Take}, true
	}
	return script.Step{Op: script.FreeQueue}, true
}

// Owed estimates the steps of Wind.
func (m *machine) Owed() int { return len(m.leases) + 2*m.model.Len() + 1 }

// Abort frees what it can, which matters on a real device.
func (m *machine) Abort() {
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
func (m *machine) note(format string, args ...any) {
	if m.env.Sketch != nil {
		m.env.Sketch.Note(fmt.Sprintf(format, args...))
	}
}
