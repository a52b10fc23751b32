package batches

import (
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/kinds/batches/batchdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	latestFault = 6
	mostElapsed = 8
)

var (
	anyStream, twoStreams = machine.Limits{numStreams - 1}, machine.Samples{{0, 1}}

	verbs = []machine.Verb{
		{Op: queuedef.TryPush, Flow: machine.Fills, Weight: 100},
		{Op: queuedef.Push, Flow: machine.Fills, Weight: 60},
		{Op: batchdef.Front, Weight: 70, Max: anyStream, Small: twoStreams},
		{Op: batchdef.TryFront, Weight: 30, Max: anyStream},
		{Op: queuedef.Pop, Flow: machine.Drains, Weight: 70},
		{Op: queuedef.TryPop, Flow: machine.Drains, Weight: 30},
		{Op: batchdef.Take, Weight: 50, Max: anyStream, Small: twoStreams},
		{Op: batchdef.TryTake, Weight: 20, Max: anyStream},
		{Op: batchdef.EndLease, Weight: 90},
		{Op: batchdef.Misfit, Weight: 6, Max: machine.Limits{misfitKinds - 1}},
		{Op: queuedef.Len, Weight: 15},
		{Op: commondef.Close, Weight: 3, Final: true},
		{Op: batchdef.FreeQueue, Weight: 2},
		// Only the mock has the rest.
		{Op: devicedef.FailNext, Weight: 14, Max: machine.Limits{uint64(mock.NumCalls) - 1, latestFault, 1 << 10}},
		{Op: batchdef.Elapse, Weight: 20, Max: machine.Limits{mostElapsed}},
	}

	// The device calls that a queue makes once it is open.
	faultable = [...]mock.Call{
		mock.AnyCall, mock.CallCopyToDevice, mock.CallRecord, mock.CallSynchronize, mock.AnyCall,
		mock.CallWait, mock.CallDone, mock.CallClose, mock.CallFree,
	}
)

// Verbs lists the steps that this instance has.
func (m *batchMachine) Verbs() []machine.Verb {
	if m.mock == nil {
		return verbs[:len(verbs)-2]
	}
	return verbs
}

// Pick chooses a lease.
func (m *batchMachine) Pick(_ script.Op, c machine.Choice) script.Name {
	if len(m.leases) == 0 {
		return 0
	}
	return m.leases[c.Among(len(m.leases))].name
}

// Aim chooses an argument.
func (m *batchMachine) Aim(s *script.Step, i int, c machine.Choice) uint64 {
	switch s.Op {
	case batchdef.Misfit:
		return c.N % misfitKinds
	case batchdef.Elapse:
		return 1 + c.N%mostElapsed
	case devicedef.FailNext:
		return aimFault(c)[i]
	}
	return c.N % numStreams
}

// aimFault returns what c means for each argument of a fault: the call, which of them, and stickiness.
func aimFault(c machine.Choice) [3]uint64 {
	var sticky uint64
	if c.N%8 == 7 { // seldom, since a sticky fault is the end of the run
		sticky = 1
	}
	return [...]uint64{uint64(faultable[c.N%uint64(len(faultable))]), 1 + c.N%latestFault, sticky}
}
