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

// The compiled model's memory is a region for each tensor, and then a word of scratch. A tensor
// starts a region of its own, or starts inside another tensor, so those of one region overlap.
const (
	mostTensors = 6
	mostParts   = 3
	mostSize    = 40
	regionSize  = mostTensors*mostSize + 16
	scratch     = mostTensors * regionSize
	memorySize  = scratch + 8
)

type tensor struct {
	model.Tensor
	name      script.Name
	output    bool
	copyOnly  bool
	relatives []int
	buffers   [2]gpu.Ptr // the caller's, each of just its size, so that the mock sees an overrun
}

func (t *tensor) title() string { return "tensor-" + t.name.String() }
func (t *tensor) region() int   { return t.Offset / regionSize }

// places lists what a slot may hold of t: the whole, then the parts.
func (t *tensor) places() []model.Tensor {
	places := []model.Tensor{t.Tensor}
	for _, relative := range t.relatives {
		places = append(places, model.Tensor{Offset: t.Offset + relative, Size: t.Size - relative})
	}
	return places
}

func (m *tableMachine) named(name script.Name) *tensor {
	if i := slices.IndexFunc(m.tensors, func(t *tensor) bool { return t.name == name }); i >= 0 {
		return m.tensors[i]
	}
	return nil
}

func (m *tableMachine) places() (all []model.Tensor) {
	for _, t := range m.tensors {
		all = append(all, t.places()...)
	}
	return all
}

// neighbours returns the tensors of t's region, t among them.
func (m *tableMachine) neighbours(t *tensor) []*tensor {
	return slices.DeleteFunc(slices.Clone(m.tensors), func(u *tensor) bool { return u.region() != t.region() })
}

// home returns the tensor whose buffer the slots of t's region must point into, or nil if they must
// be left alone.
func (m *tableMachine) home(t *tensor) *tensor {
	all := m.neighbours(t)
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

// declare adds a tensor, over the place that its second argument counts to from 1, if not 0.
func (m *tableMachine) declare(s script.Step) (bool, *machine.Violation) {
	size, over, places := s.Args[0], s.Args[1], m.places()
	if len(m.tensors) == mostTensors || size == 0 || size > mostSize {
		return false, nil
	}
	t := &tensor{Tensor: model.Tensor{Offset: len(m.tensors) * regionSize, Size: int(size)}, name: s.Name, output: s.Op == tabledef.Output}
	if over != 0 && len(places) > 0 {
		t.Offset = places[(over-1)%uint64(len(places))].Offset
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

// describe returns t as the table is told of it, and its parts. Beside each entry of a fused tensor
// stands one with another base, which lies outside it.
func (m *tableMachine) describe(t *tensor) (zerocopy.Tensor, []zerocopy.Part) {
	d := zerocopy.Tensor{Name: t.title(), Size: t.Size, Address: m.memory.Add(t.Offset), Offset: uint64(t.Offset), CopyOnly: t.copyOnly}
	for _, relative := range t.relatives {
		d.BaseOffsets = append(d.BaseOffsets, d.Offset+1, d.Offset)
		d.RelativeOffsets = append(d.RelativeOffsets, t.Size, relative)
	}
	var parts []zerocopy.Part
	for _, p := range t.places()[min(len(t.relatives), 1):] {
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
	if m.table, err = m.open(m.device, spy{m.stream, m}, inputs, outputs); err != nil {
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
