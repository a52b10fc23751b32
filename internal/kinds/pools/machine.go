package pools

import (
	"context"
	"errors"

	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	"github.com/allocheck/allocheck/internal/kinds/pools/pooldef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A poolMachine is one pool, its model, and the work on its blocks.
type poolMachine[B Block] struct {
	env      *machine.Env
	pool     Pool[B]
	model    model
	workload workload
	device   recordingDevice
	mock     *mock.Device // nil on a real device

	named map[script.Name]*block[B]
	live  []*block[B] // oldest first
	freed []*block[B] // the last few, which are still named
	fault *mock.Fault // armed in each call to the pool, until it fires
	hints hints

	closeWithLive bool // NextTeardownStep leaves the blocks to Close
	lost          bool // a sticky fault has fired, so only Close is left
	validated     bool // by NextTeardownStep
	closed        bool
}

// A callResult is what became of one call to the pool.
type callResult struct {
	err     error
	faulted bool // a fault fired in it, which excuses an error
	stalled bool // it made the host wait
}

// call calls the pool. A fault is armed only meanwhile, so that it never hits the workload.
func (m *poolMachine[B]) call(f func() error) callResult {
	m.device.begin()
	if m.mock == nil {
		return callResult{err: f()}
	}
	faults, waits := m.mock.Injected(), m.mock.Calls(mock.CallSynchronize)
	if m.fault != nil {
		m.mock.Fail(*m.fault)
		defer m.mock.Disarm()
	}
	err := f()
	c := callResult{err, m.mock.Injected() > faults, m.mock.Calls(mock.CallSynchronize) > waits}
	if c.faulted {
		m.fault, m.lost = nil, m.mock.Lost()
		m.env.Count(counterFaults, 1)
		m.note("a device call fails")
	}
	return c
}

func (m *poolMachine[B]) note(text string) {
	if m.env.Picture != nil {
		m.env.Picture.Note(text)
	}
}

func (m *poolMachine[B]) Apply(next *script.Step) (machine.Outcome, *machine.Violation) {
	s := *next
	if m.closed || m.lost && s.Op != commondef.Close {
		return machine.Skipped, nil
	}
	m.device.begin()
	outcome, v := m.step(s)
	if outcome == machine.Skipped {
		return outcome, nil
	}
	m.env.AddWork(stepWork + 8*uint64(len(m.model.segments)+len(m.live)/4))
	m.env.Count(counterReleased, m.device.released)
	if v == nil && !m.closed && m.workload.nearlyFull() {
		v = m.workload.checkReads()
	}
	return outcome, m.firstCause(v)
}

// stepWork is about what the device calls of one step cost, in the units of Env.AddWork.
const stepWork = 2000

// firstCause picks the violation that is nearest the cause: the device's, then the model's, then the step's.
func (m *poolMachine[B]) firstCause(v *machine.Violation) *machine.Violation {
	if found := device.Judge(m.env, m.device.Device); found != nil {
		return found
	}
	switch {
	case m.device.violation != nil:
		return m.device.violation
	case v == nil && m.workload.err != nil && !m.lost:
		return blockdef.RuleContent.Broke("work on the pool's blocks fails: %v", m.workload.err)
	}
	return v
}

func (m *poolMachine[B]) step(s script.Step) (machine.Outcome, *machine.Violation) {
	stream := int(s.Args[0] % numStreams)
	b := m.named[s.Name]
	if s.Op.Role() == script.Uses && (b == nil || b.freed != (s.Op == blockdef.Refree)) {
		return machine.Skipped, nil
	}
	switch s.Op {
	case blockdef.Alloc:
		return m.alloc(s.Name, s.Args[0], 0)
	case pooldef.AllocOn:
		return m.alloc(s.Name, s.Args[0], int(s.Args[1]%numStreams))
	case blockdef.Free:
		return machine.Done, m.free(b, b.allocStream)
	case pooldef.FreeOn:
		return machine.Done, m.free(b, stream)
	case pooldef.UseOn:
		return machine.Done, m.use(b, stream)
	case blockdef.Refree:
		return machine.Done, m.refree(b)
	case pooldef.SyncOn:
		m.workload.keepError(m.workload.streams[stream].Synchronize(context.Background()))
		return machine.Done, nil
	case pooldef.Trim, pooldef.TrimCancelled:
		return machine.Done, m.trim(s.Op == pooldef.TrimCancelled)
	case devicedef.FailNext:
		if m.mock != nil {
			fault := device.FaultOf(s.Args[0], s.Args[1], s.Args[2])
			m.fault = &fault
			m.note(fault.Call.String())
			return machine.Done, nil
		}
	case commondef.Validate:
		return machine.Done, m.validate()
	case commondef.Close:
		return machine.Done, m.close()
	}
	return machine.Skipped, nil
}

func (m *poolMachine[B]) trim(cancelled bool) *machine.Violation {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if cancelled {
		cancel()
	}
	c := m.call(func() error { return m.pool.Trim(ctx) })
	switch {
	case c.err == nil && m.model.unusedBytes() > 0:
		return pooldef.RuleUntrimmed.Broke("after Trim the pool holds %d bytes in segments that have no block", m.model.unusedBytes())
	case c.err == nil, c.faulted, cancelled && errors.Is(c.err, context.Canceled):
		return nil
	}
	return pooldef.RuleUntrimmed.Broke("Trim fails: %v", c.err)
}

func (m *poolMachine[B]) validate() *machine.Violation {
	m.env.AddWork(200 * uint64(len(m.live)))
	if err := m.pool.Validate(); err != nil {
		return commondef.RuleValidate.Broke("%v", err)
	}
	if got, want := m.pool.Stats(), m.model.stats(); got != want {
		return commondef.RuleModel.Broke("the statistics are %+v, and the model's %+v", got, want)
	}
	return nil
}

// close ends the run. Live blocks are still being read when the pool is closed.
func (m *poolMachine[B]) close() *machine.Violation {
	if n := len(m.live); n > 0 && m.live[n-1].segment != nil && !m.lost {
		m.workload.read(m.live[n-1].blockMemory, m.live[n-1].allocStream)
	}
	c := m.call(m.pool.Close)
	if c.faulted { // it may have stayed open
		c = m.call(m.pool.Close)
	}
	if c.err != nil && !m.lost {
		return commondef.RuleClose.Broke("Close fails: %v", c.err)
	}
	if _, err := m.pool.Alloc(1, m.workload.streams[0]); err == nil {
		return commondef.RuleClose.Broke("Alloc succeeds after Close")
	}
	if m.lost {
		m.env.Count(counterLost, 1)
	}
	m.closed = true
	v := m.workload.checkReads()
	m.workload.close()
	if found := device.Close(m.env, m.device.Device); found != nil {
		return found
	}
	if held := m.model.counts.Capacity; v == nil && held > 0 {
		return devicedef.RuleLeak.Broke("after Close the pool still holds %d bytes", held)
	}
	return v
}

// Audit lets the mock run the work that is left. It does not synchronise, which would hide a Close that
// fails to wait for that work.
func (m *poolMachine[B]) Audit() *machine.Violation {
	if m.mock != nil && !m.closed {
		m.mock.Drain()
	}
	return device.Judge(m.env, m.device.Device)
}

func (m *poolMachine[B]) NextTeardownStep() (script.Step, bool) {
	switch {
	case m.closed:
		return script.Step{}, false
	case m.lost, m.validated:
		return script.Step{Op: commondef.Close}, true
	case len(m.live) > 0 && !m.closeWithLive:
		return script.Step{Op: blockdef.Free, Name: m.live[len(m.live)-1].name}, true
	}
	m.validated = true
	return script.Step{Op: commondef.Validate}, true
}

func (m *poolMachine[B]) TeardownSteps() int {
	if m.closeWithLive {
		return 2
	}
	return 2 + len(m.live)
}

// Abort closes the device, which on a real one releases whatever the pool took.
func (m *poolMachine[B]) Abort() {
	if !m.closed {
		m.closed = true
		_ = m.device.Close() // the run has failed already
	}
}
