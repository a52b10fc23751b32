package batches

import (
	"errors"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// controlMock arms a fault of the mock device, or lets it do some work.
func (m *batchMachine) controlMock(s script.Step) machine.Outcome {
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

// judgeError judges the error of the call just made, and reports whether a device fault explains it.
// wantClosed says that the call should have failed with ErrClosed.
func (m *batchMachine) judgeError(call string, err error, wantClosed bool) (bool, *machine.Violation) {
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
	case wantClosed && !errors.Is(err, allocators.ErrClosed):
		return false, queuedef.RuleClosed.Broke("%s after Close returned %v, and not ErrClosed", call, err)
	case !wantClosed && err != nil:
		return false, queuedef.RuleError.Broke("%s failed: %v", call, err)
	}
	return false, nil
}

// retryPastFaults makes a device call of the machine's own, again if it meets a fault that was meant for
// the queue. It reports false if the device is lost.
func retryPastFaults(call func() error) bool {
	for {
		switch err := call(); {
		case err == nil:
			return true
		case errors.Is(err, mock.ErrInjected) && errors.Is(err, gpu.ErrLost):
			return false
		case !errors.Is(err, mock.ErrInjected):
			panic(queuedef.RuleError.Broke("a consumer's call to the device failed: %v", err))
		}
	}
}
