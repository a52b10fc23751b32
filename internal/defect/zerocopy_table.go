package defect

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/allocators/zerocopy"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/kinds/tables"
	"github.com/allocheck/allocheck/props"
)

// A slotTable is a zero-copy table that searches its tensors for each slot, and has pinned memory for
// each task.
type slotTable struct {
	self    slotTableMethods
	device  gpu.Device
	stream  gpu.Stream
	inputs  []*tableTensor
	outputs []*tableTensor
	tasks   []*tableTask
}

type slotTableMethods interface {
	fits(t *tableTensor, b zerocopy.Buffer) bool
	selects(k *tableTask, label string) bool
	slotValue(t *tableTensor, relative int) gpu.Ptr
	changed(k *tableTask, args []byte) bool
	awaitUploads(ctx context.Context) error
	copiesIn(t *tableTensor) bool
}

type tableTask struct {
	zerocopy.Task
	pinned gpu.Pinned
}

func slotTableTarget(replace func(*slotTable) slotTableMethods) props.Target {
	return wrapTarget(tables.New(func(d gpu.Device, s gpu.Stream, inputs, outputs []zerocopy.Tensor) (tables.Table, error) {
		p := &slotTable{device: d, stream: s}
		p.self = replace(p)
		return p, p.declare(inputs, outputs)
	}))
}

func (p *slotTable) Register(task zerocopy.Task) ([]bool, error) {
	matched := make([]bool, len(task.Slots))
	for i, slot := range task.Slots {
		t := p.tensorAt(slot.Address)
		matched[i] = t != nil
		clash := slices.ContainsFunc(task.Slots[:i], func(s zerocopy.Slot) bool { return max(s.Offset, slot.Offset)-min(s.Offset, slot.Offset) < 8 })
		if clash || slot.Offset < 0 || slot.Offset > len(task.Args)-8 || task.Block.Add(len(task.Args)) < task.Block {
			return nil, fmt.Errorf("a bad slot for %v", t)
		}
	}
	pinned, err := p.device.AllocPinned(len(task.Args))
	if err != nil {
		return nil, err
	}
	task.Args, task.Slots = slices.Clone(task.Args), slices.Clone(task.Slots)
	p.tasks = append(p.tasks, &tableTask{task, pinned})
	return matched, nil
}

func (p *slotTable) Bind(ctx context.Context, label string, inputs, outputs []zerocopy.Buffer) error {
	if err := errors.Join(p.check(p.inputs, inputs), p.check(p.outputs, outputs)); err != nil {
		return err
	}
	if err := p.self.awaitUploads(ctx); err != nil {
		return err
	}
	buffers := slices.Concat(inputs, outputs)
	for i, t := range p.tensors() {
		t.buffer = buffers[i].Address
	}
	for _, k := range p.tasks {
		if p.self.selects(k, label) {
			if err := p.patch(k); err != nil {
				return err
			}
		}
	}
	for _, t := range p.inputs {
		if p.self.copiesIn(t) {
			if err := p.stream.Copy(t.location(), t.buffer, t.Size); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *slotTable) check(tensors []*tableTensor, buffers []zerocopy.Buffer) error {
	if len(buffers) != len(tensors) {
		return fmt.Errorf("%d buffers for %v", len(buffers), tensors)
	}
	for i, b := range buffers {
		if b.Address == 0 || b.Address.Add(b.Size) < b.Address || !p.self.fits(tensors[i], b) {
			return fmt.Errorf("a bad buffer for %v", tensors[i])
		}
	}
	return nil
}

func (p *slotTable) patch(k *tableTask) error {
	args := slices.Clone(k.Args)
	for _, slot := range k.Slots {
		if t := p.tensorAt(slot.Address); t != nil && t.backing != nil {
			binary.LittleEndian.PutUint64(args[slot.Offset:], uint64(p.self.slotValue(t, int(slot.Address-t.Address))))
		}
	}
	if !p.self.changed(k, args) {
		return nil
	}
	k.pinned.CopyFrom(args)
	err := p.stream.CopyToDevice(k.Block, k.pinned)
	if err == nil {
		k.Args = args
	}
	return err
}

func (p *slotTable) fits(t *tableTensor, b zerocopy.Buffer) bool { return b.Size >= t.Size }
func (p *slotTable) selects(k *tableTask, label string) bool {
	return k.Label == "" || k.Label == label
}
func (p *slotTable) slotValue(t *tableTensor, relative int) gpu.Ptr {
	return t.location().Add(relative)
}
func (p *slotTable) changed(k *tableTask, args []byte) bool { return !bytes.Equal(k.Args, args) }
func (p *slotTable) awaitUploads(ctx context.Context) error { return p.stream.Synchronize(ctx) }
func (p *slotTable) copiesIn(t *tableTensor) bool           { return t.location() != t.buffer }

func (p *slotTable) Finish() (err error) {
	for _, t := range p.outputs {
		if t.location() != t.buffer {
			err = errors.Join(err, p.stream.Copy(t.buffer, t.location(), t.Size))
		}
	}
	return err
}

func (p *slotTable) Close(ctx context.Context) error {
	err := p.stream.Synchronize(ctx)
	for _, k := range p.tasks {
		err = errors.Join(err, p.device.FreePinned(k.pinned))
	}
	return err
}
