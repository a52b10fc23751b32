// Package tables is the machine for zero-copy tables.
//
// Steps build a small compiled neural network on the mock device: tensors, which may overlap, and tasks
// that reach them through their slots. The table is made again at each declaration. Every check of device
// memory is a kernel on the table's stream, so the machine never waits for the device, which would hide
// races. What such a kernel finds is reported once it has run, at the latest when the script ends.
package tables

import (
	"context"

	"github.com/allocheck/allocheck/allocators/zerocopy"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Table is the thing under test. Its methods mean what those of package zerocopy do.
type Table interface {
	Parts() (inputs, outputs [][]zerocopy.Part)
	Register(task zerocopy.Task) (matched []bool, err error)
	Bind(ctx context.Context, label string, inputs, outputs []zerocopy.Buffer) error
	Finish() error
	Close(ctx context.Context) error
}

// An Open makes a table.
type Open func(d gpu.Device, s gpu.Stream, inputs, outputs []zerocopy.Tensor) (Table, error)

type target struct{ open Open }

// New returns the target for a kind of table.
func New(open Open) machine.Target { return target{open} }

const (
	counterTensors = iota
	counterUploads
	counterUnchanged
	counterRuns
	counterShared
	counterFaults
	counterRejected
)

func (target) Spec() (machine.Spec, error) {
	spec := machine.Spec{Counters: []machine.Counter{
		counterTensors:   {Name: "tensors declared"},
		counterUploads:   {Name: "blocks uploaded", Never: "an upload"},
		counterUnchanged: {Name: "blocks left alone", Never: "a bind that leaves a block alone"},
		counterRuns:      {Name: "runs compared", Never: "a run with an output"},
		counterShared:    {Name: "runs with an input in an output's buffer", Never: "an input that shares an output's address"},
		counterFaults:    {Name: "device faults", Never: "a device fault"},
		counterRejected:  {Name: "bad calls", Never: "a bad call"},
	}}
	spec.Params[script.Seed] = script.Range{Max: 1<<16 - 1, Step: 1}
	return spec, nil
}

func (t target) Open(env *machine.Env, p script.Params) (machine.Machine, error) {
	m := &tableMachine{env: env, open: t.open, device: device.Mock(p[script.Seed])}
	stream, err := m.device.NewStream()
	if err != nil {
		return nil, err
	}
	m.stream = stream
	m.memory = m.alloc(memorySize)
	m.table, err = m.open(m.device, recordingStream{stream, m}, nil, nil)
	return m, err
}
