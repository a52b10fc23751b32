package tables

import (
	"cmp"
	"context"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	"github.com/allocheck/allocheck/internal/kinds/tables/tabledef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A tableMachine is one table, and the network that it serves.
type tableMachine struct {
	env       *machine.Env
	open      Open
	table     Table
	device    *mock.Device
	stream    gpu.Stream
	memory    gpu.Ptr   // the network's
	allocated []gpu.Ptr // all that the machine has allocated

	tensors []*tensor
	tasks   []*task
	runs    int // infer steps so far

	uploads       []gpu.Ptr          // by the table, in this step
	copies        int                // from device to device, by the table, in this step
	kernelFinding *machine.Violation // the first that a kernel found
	closed        bool
}

// Apply makes one step.
func (m *tableMachine) Apply(next *script.Step) (machine.Outcome, *machine.Violation) {
	s := *next
	if m.closed {
		return machine.Skipped, nil
	}
	m.uploads, m.copies = m.uploads[:0], 0
	m.env.AddWork(4 << 10)
	made, v := m.step(s)
	if !made {
		return machine.Skipped, nil
	}
	return machine.Done, cmp.Or(m.firstFinding(), v)
}

func (m *tableMachine) step(s script.Step) (made bool, v *machine.Violation) {
	switch s.Op {
	case tabledef.Input, tabledef.Output:
		return m.declare(s)
	case tabledef.Bind:
		return true, m.bind(labelOf(s.Args[0]), m.bindingOf(s.Args[1]), 0)
	case tabledef.BindFault:
		return true, m.bind(labelOf(s.Args[0]), m.bindingOf(s.Args[1]), int(min(s.Args[2], 64))+1)
	case tabledef.Infer:
		return true, m.infer(labelOf(s.Args[0]), m.bindingOf(s.Args[1]))
	case commondef.Close:
		return true, m.close()
	}
	switch t := m.named(s.Name); {
	case t == nil:
	case s.Op == tabledef.Part:
		return m.addPart(t, s.Args[0])
	case s.Op == tabledef.CopyOnly && !t.copyOnly:
		t.copyOnly = true
		return true, m.rebuild()
	case s.Op == tabledef.Task:
		return m.addTask(t, labelOf(s.Args[0]), s.Args[1])
	case s.Op == tabledef.BadTensor:
		return true, m.badTensor(t, s.Args[0])
	case s.Op == tabledef.BadTask:
		return true, m.badTask(t, s.Args[0])
	case s.Op == tabledef.BadBind:
		return true, m.badBind(t, s.Args[0], m.bindingOf(s.Args[1]))
	}
	return false, nil
}

// firstFinding prefers causes to effects: a race, then the wrong bytes that a kernel found, which may follow
// from a race, then any other finding of the device, such as the stray access through a wrong slot.
func (m *tableMachine) firstFinding() *machine.Violation {
	v := device.Judge(m.env, m.device)
	if v != nil && v.Rule == devicedef.RuleRace {
		return v
	}
	return cmp.Or(m.kernelFinding, v)
}

// Audit lets the device run all that is pending, the machine's checks included.
func (m *tableMachine) Audit() *machine.Violation {
	if !m.closed {
		m.device.Drain()
	}
	return m.firstFinding()
}

// close closes the table before it waits for the stream, so the table has to wait for its own work.
func (m *tableMachine) close() *machine.Violation {
	m.closed = true
	if err := m.table.Close(context.Background()); err != nil {
		return commondef.RuleClose.Broke("%v", err)
	}
	must(m.stream.Synchronize(context.Background()))
	for _, p := range m.allocated {
		must(m.device.Free(p))
	}
	must(m.stream.Close())
	return device.Close(m.env, m.device)
}

func (m *tableMachine) NextTeardownStep() (script.Step, bool) {
	return script.Step{Op: commondef.Close}, !m.closed
}

func (m *tableMachine) TeardownSteps() int { return 1 }

// Abort leaves the mock to the collector.
func (m *tableMachine) Abort() { m.closed = true }

func (m *tableMachine) alloc(size int) gpu.Ptr {
	p, err := m.device.Alloc(size)
	must(err)
	m.allocated = append(m.allocated, p)
	return p
}

// launch puts body on the stream. It must use nothing that a later step changes.
func (m *tableMachine) launch(name string, body func(r *mock.Run) *machine.Violation) {
	must(m.stream.Launch(mock.NewKernel(name, func(r *mock.Run, _ []uint64) {
		m.kernelFinding = cmp.Or(m.kernelFinding, body(r))
	}), gpu.Grid{}))
}

// must is for the machine's own calls to the mock, which fail only if the table has misused it.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
