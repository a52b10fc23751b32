package batches

import (
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
)

type (
	limits  = [script.MaxArgs]uint64
	samples = [script.MaxArgs][]uint64
)

const (
	latestFault = 6
	mostElapsed = 8
)

var (
	anyStream, twoStreams = limits{numStreams - 1}, samples{{0, 1}}

	verbs = []engine.Verb{
		{Op: script.TryPush, Flow: engine.Fills, Weight: 100},
		{Op: script.Push, Flow: engine.Fills, Weight: 60},
		{Op: script.Front, Weight: 70, Max: anyStream, Small: twoStreams},
		{Op: script.TryFront, Weight: 30, Max: anyStream},
		{Op: script.Pop, Flow: engine.Drains, Weight: 70},
		{Op: script.TryPop, Flow: engine.Drains, Weight: 30},
		{Op: script.Take, Weight: 50, Max: anyStream, Small: twoStreams},
		{Op: script.TryTake, Weight: 20, Max: anyStream},
		{Op: script.EndLease, Weight: 90},
		{Op: script.Misfit, Weight: 6, Max: limits{misfitKinds - 1}},
		{Op: script.Len, Weight: 15},
		{Op: script.Close, Weight: 3},
		{Op: script.FreeQueue, Weight: 2},
		// Only the mock has the rest.
		{Op: script.FailNext, Weight: 14, Max: limits{uint64(mock.NumCalls) - 1, latestFault, 1 << 10}},
		{Op: script.Elapse, Weight: 20, Max: limits{mostElapsed}},
	}

	// The device calls that a queue makes once it is open.
	faultable = [...]mock.Call{
		mock.AnyCall, mock.CallCopyToDevice, mock.CallRecord, mock.CallSynchronize, mock.AnyCall,
		mock.CallWait, mock.CallDone, mock.CallClose, mock.CallFree,
	}
)

// Verbs lists the steps that this instance has.
func (m *machine) Verbs() []engine.Verb {
	if m.mock == nil {
		return verbs[:len(verbs)-2]
	}
	return verbs
}

// Pick chooses a lease.
func (m *machine) Pick(_ script.Op, c engine.Choice) script.Name {
	if len(m.leases) == 0 {
		return 0
	}
	return m.leases[c.Among(len(m.leases))].name
}

// Aim chooses an argument.
func (m *machine) Aim(s *script.Step, i int, c engine.Choice) uint64 {
	switch {
	case s.Op == script.Misfit:
		return c.N % misfitKinds
	case s.Op == script.Elapse:
		return 1 + c.N%mostElapsed
	case s.Op != script.FailNext:
		return c.N % numStreams
	case i == 0:
		return uint64(faultable[c.N%uint64(len(faultable))])
	case i == 1:
		return 1 + c.N%latestFault
	case c.N%8 == 7: // most faults pass, since a sticky one is the end of the run
		return 1
	}
	return 0
}
