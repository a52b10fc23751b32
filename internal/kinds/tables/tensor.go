package tables

import (
	"context"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/allocators/zerocopy"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/tables/tabledef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/model"
)

// The network's memory is a region for each tensor, and then a word of scratch. A tensor
// starts a region of its own, or starts inside another tensor, so those of one region overlap and form a group.
const (
	mostTensors   = 6
	mostParts     = 3
	mostSize      = 40
	regionSize    = mostTensors*mostSize + 16
	scratchOffset = mostTensors * regionSize
	memorySize    = scratchOffset + 8
)

type tensor struct {
	model.Tensor
	name      script.Name
	output    bool
	copyOnly  bool
	relatives []int      // where its parts start
	buffers   [2]gpu.Ptr // the caller's, each of just its size, so that the mock sees an overrun
}

func (t *tensor) declaredName() string { return "tensor-" + t.name.String() }
func (t *tensor) region() int          { return t.Offset / regionSize }

// extents lists what a slot may point to in t: the whole, then the parts.
func (t *tensor) extents() []model.Tensor {
	extents := []model.Tensor{t.Tensor}
	for _, relative := range t.relatives {
		extents = append(extents, model.Tensor{Offset: t.Offset + relative, Size: t.Size - relative})
	}
	return extents
}

func (m *tableMachine) named(name script.Name) *tensor {
	if i := slices.IndexFunc(m.tensors, func(t *tensor) bool { return t.name == name }); i >= 0 {
		return m.tensors[i]
	}
	return nil
}

// extents lists those of all tensors.
func (m *tableMachine) extents() (all []model.Tensor) {
	for _, t := range m.tensors {
		all = append(all, t.extents()...)
	}
	return all
}

// group returns the tensors of t's region, t among them.
func (m *tableMachine) group(t *tensor) []*tensor {
	return slices.DeleteFunc(slices.Clone(m.tensors), func(u *tensor) bool { return u.region() != t.region() })
}

// backing returns the tensor whose buffer the slots of t's group must point into, or nil if they must
// be left alone.
func (m *tableMachine) backing(t *tensor) *tensor {
	all := m.group(t)
	if slices.ContainsFunc(all, func(u *tensor) bool { return u.copyOnly }) {
		return nil
	}
	for _, h := range all {
		sticksOut := func(u *tensor) bool { return u.Offset < h.Offset || u.Offset+u.Size > h.Offset+h.Size }
		if len(all) == 1 || h.output && !slices.ContainsFunc(all, sticksOut) {
			return h
		}
	}
	return nil
}

// declare adds a tensor, which unless OVER is 0 starts at the extent of that number, counting from 1.
func (m *tableMachine) declare(s script.Step) (bool, *machine.Violation) {
	size, over, extents := s.Args[0], s.Args[1], m.extents()
	if len(m.tensors) == mostTensors || size == 0 || size > mostSize {
		return false, nil
	}
	t := &tensor{Tensor: model.Tensor{Offset: len(m.tensors) * regionSize, Size: int(size)}, name: s.Name, output: s.Op == tabledef.Output}
	if over != 0 && len(extents) > 0 {
		t.Offset = extents[(over-1)%uint64(len(extents))].Offset
	}
	t.buffers = [2]gpu.Ptr{m.alloc(t.Size), m.alloc(t.Size)}
	m.tensors = append(m.tensors, t)
	m.env.Count(counterTensors, 1)
	m.note("at %d", t.Offset)
	return true, m.rebuild()
}

func (m *tableMachine) addPart(t *tensor, relative uint64) (bool, *machine.Violation) {
	if len(t.relatives) == mostParts || relative >= uint64(t.Size) {
		return false, nil
	}
	t.relatives = append(t.relatives, int(relative))
	return true, m.rebuild()
}

// describe returns t as the table is told of it, and its parts. Before the entry for each part comes one
// with another base offset, which the table must ignore: as a part it would lie outside t.
func (m *tableMachine) describe(t *tensor) (zerocopy.Tensor, []zerocopy.Part) {
	d := zerocopy.Tensor{Name: t.declaredName(), Size: t.Size, Address: m.memory.Add(t.Offset), Offset: uint64(t.Offset), CopyOnly: t.copyOnly}
	for _, relative := range t.relatives {
		d.BaseOffsets = append(d.BaseOffsets, d.Offset+1, d.Offset)
		d.RelativeOffsets = append(d.RelativeOffsets, t.Size, relative)
	}
	var parts []zerocopy.Part
	for _, p := range t.extents()[min(len(t.relatives), 1):] {
		parts = append(parts, zerocopy.Part{Address: m.memory.Add(p.Offset), Relative: p.Offset - t.Offset, Size: p.Size})
	}
	return d, parts
}

// split returns what of gives for each input, and for each output.
func split[T any](tensors []*tensor, of func(*tensor) T) (inputs, outputs []T) {
	for _, t := range tensors {
		if t.output {
			outputs = append(outputs, of(t))
		} else {
			inputs = append(inputs, of(t))
		}
	}
	return inputs, outputs
}

// rebuild makes the table again for the tensors as they now are, and loads the tasks afresh.
func (m *tableMachine) rebuild() *machine.Violation {
	if err := m.table.Close(context.Background()); err != nil {
		return commondef.RuleClose.Broke("%v", err)
	}
	inputs, outputs := split(m.tensors, func(t *tensor) zerocopy.Tensor { d, _ := m.describe(t); return d })
	var err error
	if m.table, err = m.open(m.device, recordingStream{m.stream, m}, inputs, outputs); err != nil {
		return blockdef.RuleRefusal.Broke("sound tensors were refused: %v", err)
	}
	wantIn, wantOut := split(m.tensors, func(t *tensor) []zerocopy.Part { _, parts := m.describe(t); return parts })
	if in, out := m.table.Parts(); !slices.EqualFunc(in, wantIn, slices.Equal) || !slices.EqualFunc(out, wantOut, slices.Equal) {
		return commondef.RuleModel.Broke("the parts are %v and %v, and should be %v and %v", in, out, wantIn, wantOut)
	}
	for _, k := range m.tasks {
		if v := m.load(k); v != nil {
			return v
		}
	}
	return nil
}

// note takes any, because its arguments are those of fmt.Sprintf.
func (m *tableMachine) note(format string, args ...any) {
	if m.env.Picture != nil {
		m.env.Picture.Note(fmt.Sprintf(format, args...))
	}
}
