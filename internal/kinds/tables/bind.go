package tables

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/allocheck/allocheck/allocators/zerocopy"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/tables/tabledef"
	"github.com/allocheck/allocheck/internal/machine"
)

// A binding is the caller's buffer for each tensor.
type binding map[*tensor]gpu.Ptr

// inPlaceBit is the bit of BUFFERS that passes an input at the address where the tasks will read it, inside
// an output's buffer, so that it needs no copy.
const inPlaceBit = 1 << mostTensors

// bindingOf reads the argument BUFFERS: bit i gives tensor i its first or its second buffer.
func (m *tableMachine) bindingOf(choice uint64) binding {
	b := binding{}
	for i, t := range m.tensors {
		b[t] = t.buffers[choice>>i&1]
	}
	if choice&inPlaceBit == 0 {
		return b
	}
	for _, t := range m.tensors {
		inputs, _ := split(m.group(t), func(u *tensor) *tensor { return u })
		if h := m.backing(t); !t.output && h != nil && len(inputs) == 1 {
			b[t] = b[h].Add(t.Offset - h.Offset)
		}
	}
	return b
}

func (m *tableMachine) buffers(b binding) (inputs, outputs []zerocopy.Buffer) {
	return split(m.tensors, func(t *tensor) zerocopy.Buffer { return zerocopy.Buffer{Address: b[t], Size: t.Size} })
}

// bind calls Bind and judges it. Unless fault is 0, that call of the device fails, counting from 1.
func (m *tableMachine) bind(label string, b binding, fault int) *machine.Violation {
	inputs, outputs := m.buffers(b)
	before := m.device.Injected()
	if fault != 0 {
		m.device.Fail(mock.Fault{Call: mock.AnyCall, Nth: fault})
	}
	err := m.table.Bind(context.Background(), label, inputs, outputs)
	m.device.Disarm()
	switch failed := m.device.Injected() > before; {
	case !failed && err != nil:
		return blockdef.RuleRefusal.Broke("sound buffers were refused: %v", err)
	case failed && !errors.Is(err, mock.ErrInjected):
		return commondef.RuleModel.Broke("the device failed, and Bind returned %v", err)
	case failed:
		m.env.Count(counterFaults, 1)
		m.note("the device fails")
	}
	return m.judgeUploads(label, b, err == nil)
}

// judgeUploads brings the images up to date: those of all tasks that run under the label, or after a fault
// only those that were uploaded.
func (m *tableMachine) judgeUploads(label string, b binding, succeeded bool) *machine.Violation {
	for _, k := range m.tasks {
		uploaded := slices.Contains(m.uploads, k.decl.Block)
		if !k.runsIn(label) || !succeeded && !uploaded {
			continue // checkBlocks finds it if it has changed all the same
		}
		image := m.patched(k, b)
		if uploaded && bytes.Equal(image, k.image) {
			return tabledef.RuleUpload.Broke("the block of task %d did not change, and was uploaded", k.number)
		}
		k.image = image
	}
	m.env.Count(counterUploads, len(m.uploads))
	m.env.Count(counterUnchanged, len(m.tasks)-len(m.uploads))
	m.checkBlocks()
	return nil
}
