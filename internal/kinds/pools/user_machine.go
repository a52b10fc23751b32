package pools

import (
	"cmp"
	"context"

	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/kinds/batches/batchdef"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	"github.com/allocheck/allocheck/internal/kinds/pools/pooldef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A userMachine is one UserPool, its live blocks, and the work on them.
type userMachine struct {
	env  *machine.Env
	pool UserPool
	mock *mock.Device
	work userWork

	named     map[script.Name]*blockMemory
	live      []*blockMemory // oldest first
	liveBytes uint64
	memory    segment        // the live blocks by address
	freed     []*blockMemory // the last few
	hints     hints

	audited   uint64 // the work that Audit ran, until teardown has put that in the script
	validated bool   // by the last step
	closed    bool
}

func (m *userMachine) Apply(s *script.Step) (machine.Outcome, *machine.Violation) {
	b := m.named[s.Name]
	if m.closed || s.Op.Role() == script.Uses && b == nil {
		return machine.Skipped, nil
	}
	outcome, v := m.step(s, b)
	if outcome == machine.Skipped {
		return outcome, nil
	}
	m.env.AddWork(stepWork)
	m.validated = s.Op == commondef.Validate
	return outcome, cmp.Or(m.judgeWork(), v)
}

func (m *userMachine) step(s *script.Step, b *blockMemory) (machine.Outcome, *machine.Violation) {
	switch stream := int(s.Args[0] % numStreams); {
	case s.Op == blockdef.Alloc, s.Op == pooldef.AllocOn, s.Op == pooldef.AllocOOM:
		return m.alloc(s)
	case s.Op == blockdef.Free:
		return machine.Done, m.free(b)
	case s.Op == pooldef.UseOn && m.pool.Use != nil:
		return machine.Done, m.use(b, stream)
	case s.Op == pooldef.SyncOn:
		_ = m.work.streams[stream].Synchronize(context.Background()) // the mock reports whatever could fail it
		return machine.Done, nil
	case s.Op == batchdef.Elapse:
		m.elapse(s.Args[0])
		return machine.Done, nil
	case s.Op == pooldef.Trim && m.pool.Trim != nil:
		return machine.Done, failed(pooldef.RuleUntrimmed, "Trim", m.pool.Trim())
	case s.Op == commondef.Validate && m.pool.Validate != nil:
		m.env.AddWork(200 * uint64(len(m.live)))
		return machine.Done, failed(commondef.RuleValidate, "Validate", m.pool.Validate())
	case s.Op == commondef.Close && len(m.live) == 0:
		return machine.Done, m.close()
	}
	return machine.Skipped, nil
}

// failed returns the violation of a call that has no reason to fail, if it did.
func failed(rule machine.Rule, call string, err error) *machine.Violation {
	if err == nil {
		return nil
	}
	return rule.Broke("%s fails: %v", call, err).ShownBy("err != nil")
}

// elapse lets the mock run so many pieces of work at most, and returns how many it ran.
func (m *userMachine) elapse(most uint64) (ran uint64) {
	for ran < most && m.mock.Step() {
		ran++
	}
	return ran
}

// findingKinds names, in package mock, the finding behind each rule.
var findingKinds = map[machine.Rule]string{
	devicedef.RuleRace: "Race", devicedef.RuleUseAfterFree: "UseAfterFree", devicedef.RuleOutOfBounds: "OutOfBounds",
	devicedef.RuleDoubleDestroy: "DoubleDestroy", devicedef.RuleLeak: "Leak",
}

func shownByFinding(v *machine.Violation) *machine.Violation {
	if v == nil {
		return nil
	}
	return v.ShownBy("d.Drain(); errors.Is(d.Err(), mock.%s)", findingKinds[v.Rule])
}

// judgeWork judges the work that has run. The device's finding comes first, as it is nearer the cause.
func (m *userMachine) judgeWork() *machine.Violation {
	if v := device.Judge(m.env, m.mock); v != nil {
		return shownByFinding(v)
	}
	if name := script.Name(m.work.changed.Load()); name != 0 {
		return blockdef.RuleContent.Broke("a kernel, launched while %v was live, read other bytes than were put there", name).
			Blaming(name).ShownBy("d.Drain(); changed")
	}
	return nil
}

// close does not synchronise first, which would hide a Close that fails to wait for pending work.
func (m *userMachine) close() *machine.Violation {
	m.closed = true
	if m.pool.Close == nil {
		m.mock.Drain()
		return nil
	}
	if v := failed(commondef.RuleClose, "Close", m.pool.Close()); v != nil {
		return v
	}
	m.work.close()
	return shownByFinding(device.Close(m.env, m.mock))
}

// Audit runs the work that is left, so that a script need not go on to a step that would.
func (m *userMachine) Audit() *machine.Violation {
	m.audited = m.elapse(^uint64(0))
	return m.judgeWork()
}

// NextTeardownStep begins with the time that passed in Audit. A pool that asks whether work is done would
// otherwise get another answer when the whole script is replayed.
func (m *userMachine) NextTeardownStep() (step script.Step, more bool) {
	switch {
	case m.audited > 0:
		step.Op, step.Args[0], m.audited = batchdef.Elapse, m.audited, 0
	case len(m.live) > 0:
		step.Op, step.Name = blockdef.Free, m.live[len(m.live)-1].name
	case m.pool.Validate != nil && !m.validated:
		step.Op = commondef.Validate
	default:
		step.Op = commondef.Close
	}
	return step, !m.closed
}

func (m *userMachine) TeardownSteps() int { return 3 + len(m.live) }

// Abort calls Close for the sake of any goroutines of the pool. The mock holds nothing but Go memory.
func (m *userMachine) Abort() {
	if !m.closed && m.pool.Close != nil {
		m.closed = true
		_ = m.pool.Close() // the run has failed already
	}
}
