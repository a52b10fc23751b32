package defect

import (
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/allocators/zerocopy"
	"github.com/allocheck/allocheck/gpu"
)

type tableTensor struct {
	zerocopy.Tensor
	parts   []zerocopy.Part
	backing *tableTensor // whose buffer the tasks find it in; nil for its placeholder
	buffer  gpu.Ptr
}

func (t *tableTensor) String() string { return t.Name }
func (t *tableTensor) end() gpu.Ptr   { return t.Address.Add(t.Size) }

// location returns where the tasks will look for t.
func (t *tableTensor) location() gpu.Ptr {
	if t.backing == nil {
		return t.Address
	}
	return t.backing.buffer + t.Address - t.backing.Address
}

func (p *slotTable) tensors() []*tableTensor { return slices.Concat(p.inputs, p.outputs) }

func (p *slotTable) declare(inputs, outputs []zerocopy.Tensor) error {
	var all []*tableTensor
	for _, d := range slices.Concat(inputs, outputs) {
		t := &tableTensor{Tensor: d}
		if len(d.BaseOffsets) != len(d.RelativeOffsets) || t.end() < t.Address {
			return fmt.Errorf("%v makes no sense", t)
		}
		for i, relative := range d.RelativeOffsets {
			if d.BaseOffsets[i] != d.Offset {
				continue
			}
			if relative < 0 || relative >= d.Size {
				return fmt.Errorf("a part lies outside %v", t)
			}
			t.parts = append(t.parts, zerocopy.Part{Address: d.Address.Add(relative), Relative: relative, Size: d.Size - relative})
		}
		if t.parts == nil {
			t.parts = []zerocopy.Part{{Address: d.Address, Size: d.Size}}
		}
		all = append(all, t)
	}
	p.inputs, p.outputs = all[:len(inputs)], all[len(inputs):]
	for _, t := range all {
		t.backing = p.backingOf(t)
	}
	return nil
}

// backingOf widens a range from t until no tensor crosses its ends, and looks for an output that is
// the whole of it.
func (p *slotTable) backingOf(t *tableTensor) *tableTensor {
	all, start, end := p.tensors(), t.Address, t.end()
	var members int
	for range all {
		members = 0
		for _, u := range all {
			if u.Address >= end || u.end() <= start {
				continue
			}
			if u.CopyOnly {
				return nil
			}
			start, end, members = min(start, u.Address), max(end, u.end()), members+1
		}
	}
	if members == 1 {
		return t
	}
	if i := slices.IndexFunc(p.outputs, func(u *tableTensor) bool { return u.Address == start && u.end() == end }); i >= 0 {
		return p.outputs[i]
	}
	return nil
}

func (p *slotTable) tensorAt(address gpu.Ptr) *tableTensor {
	for _, t := range p.tensors() {
		if t.Address == address || slices.ContainsFunc(t.parts, func(part zerocopy.Part) bool { return part.Address == address }) {
			return t
		}
	}
	return nil
}

func (p *slotTable) Parts() (inputs, outputs [][]zerocopy.Part) {
	var all [][]zerocopy.Part
	for _, t := range p.tensors() {
		all = append(all, t.parts)
	}
	return all[:len(p.inputs)], all[len(p.inputs):]
}
