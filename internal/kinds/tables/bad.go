package tables

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/allocators/zerocopy"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/kinds/tables/tabledef"
	"github.com/allocheck/allocheck/internal/machine"
)

// A flaw is one way to make the argument of a call invalid. Scripts hold its index.
type flaw[T any] struct {
	what  string
	apply func(*T)
}

var tensorFlaws = []flaw[zerocopy.Tensor]{
	{"a base offset too many", func(d *zerocopy.Tensor) { d.BaseOffsets = append(d.BaseOffsets, d.Offset) }},
	{"a relative offset too many", func(d *zerocopy.Tensor) { d.RelativeOffsets = append(d.RelativeOffsets, 0) }},
	{"a part at the end", func(d *zerocopy.Tensor) { withPart(d, d.Size) }},
	{"a part before the start", func(d *zerocopy.Tensor) { withPart(d, -1) }},
	{"a placeholder that overflows", func(d *zerocopy.Tensor) { d.Address = -gpu.Ptr(d.Size) }},
}

func withPart(d *zerocopy.Tensor, relative int) {
	d.BaseOffsets, d.RelativeOffsets = append(d.BaseOffsets, d.Offset), append(d.RelativeOffsets, relative)
}

// These change the second slot of a block of 24 bytes, whose slots are at 0 and 16.
var taskFlaws = []flaw[zerocopy.Task]{
	{"a slot a byte past the end", func(d *zerocopy.Task) { d.Slots[1].Offset++ }},
	{"a slot before the start", func(d *zerocopy.Task) { d.Slots[1].Offset = -8 }},
	{"a slot whose end overflows", func(d *zerocopy.Task) { d.Slots[1].Offset = math.MaxInt - 3 }},
	{"slots that share a byte", func(d *zerocopy.Task) { d.Slots[1].Offset = 7 }},
	{"one slot twice", func(d *zerocopy.Task) { d.Slots[1].Offset = 0 }},
	{"a block that overflows", func(d *zerocopy.Task) { d.Block = math.MaxUint64 - 8 }},
}

// These change the first of the buffers.
var bufferFlaws = []flaw[[]zerocopy.Buffer]{
	{"a buffer a byte short", func(b *[]zerocopy.Buffer) { (*b)[0].Size-- }},
	{"a buffer of negative size", func(b *[]zerocopy.Buffer) { (*b)[0].Size = -1 }},
	{"a null buffer", func(b *[]zerocopy.Buffer) { (*b)[0].Address = 0 }},
	{"a buffer that overflows", func(b *[]zerocopy.Buffer) { (*b)[0].Address = -gpu.Ptr((*b)[0].Size) }},
	{"too few buffers", func(b *[]zerocopy.Buffer) { *b = nil }},
	{"a buffer too many", func(b *[]zerocopy.Buffer) { *b = append(*b, (*b)[0]) }},
}

// badTensor tries to make a second table, in which t has a flaw.
func (m *tableMachine) badTensor(t *tensor, how uint64) *machine.Violation {
	f := tensorFlaws[how%uint64(len(tensorFlaws))]
	inputs, outputs := split(m.tensors, func(u *tensor) zerocopy.Tensor {
		d, _ := m.describe(u)
		if u == t {
			f.apply(&d)
		}
		return d
	})
	_, err := m.open(m.device, recordingStream{m.stream, m}, inputs, outputs)
	return m.judgeBadCall(f.what, err, t)
}

// badTask registers a task whose first slot is valid. Its block is the scratch word, which is too short, so
// if the table keeps any of the task, a later upload runs out of bounds.
func (m *tableMachine) badTask(t *tensor, how uint64) *machine.Violation {
	f, address := taskFlaws[how%uint64(len(taskFlaws))], m.memory.Add(t.Offset)
	d := zerocopy.Task{Block: m.memory.Add(scratchOffset), Args: make([]byte, 24), Slots: []zerocopy.Slot{{Address: address}, {Offset: 16, Address: address}}}
	f.apply(&d)
	_, err := m.table.Register(d)
	return m.judgeBadCall(f.what, err, m.group(t)...)
}

// badBind binds with a flaw in the buffer of t. No block may change.
func (m *tableMachine) badBind(t *tensor, how uint64, b binding) *machine.Violation {
	f := bufferFlaws[how%uint64(len(bufferFlaws))]
	inputs, outputs := m.buffers(b)
	side, peers := &inputs, slices.DeleteFunc(slices.Clone(m.tensors), func(u *tensor) bool { return u.output != t.output })
	if t.output {
		side = &outputs
	}
	i := slices.Index(peers, t)
	rest := (*side)[i:]
	f.apply(&rest)
	if *side = slices.Concat((*side)[:i], rest); len(*side) > len(peers) {
		t = peers[len(peers)-1]
	}
	err := m.table.Bind(context.Background(), labels[1], inputs, outputs)
	v := m.judgeBadCall(f.what, err, t)
	if v == nil {
		m.checkBlocks()
	}
	return v
}

// judgeBadCall judges a bad call, which must submit no work, and whose error must name one of the tensors.
func (m *tableMachine) judgeBadCall(what string, err error, tensors ...*tensor) *machine.Violation {
	m.env.Count(counterRejected, 1)
	m.note("%s", what)
	switch {
	case err == nil:
		return tabledef.RuleBadInput.Broke("%s, for %v, was accepted", what, tensors[0].name)
	case len(m.uploads) > 0, m.copies > 0:
		return tabledef.RuleBadInput.Broke("%s was rejected after %d uploads and %d copies", what, len(m.uploads), m.copies)
	case !slices.ContainsFunc(tensors, func(t *tensor) bool { return strings.Contains(err.Error(), t.declaredName()) }):
		return tabledef.RuleBadInput.Broke("the error for %s does not name %s: %v", what, tensors[0].declaredName(), err)
	}
	return nil
}
