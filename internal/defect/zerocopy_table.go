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

// patcher is a zero-copy table that searches its tensors for each slot, and has pinned memory for
// each task.
type patcher struct {
	self    patcherMethods
	device  gpu.Device
	stream  gpu.Stream
	inputs  []*patcherTensor
	outputs []*patcherTensor
	tasks   []*patcherTask
}

type patcherMethods interface {
	fits(t *patcherTensor, b zerocopy.Buffer) bool
	selects(k *patcherTask, label string) bool
	slotValue(t *patcherTensor, relative int) gpu.Ptr
	changed(k *patcherTask, args []byte) bool
	awaitUploads(ctx context.Context) error
	copiesIn(t *patcherTensor) bool
}

type patcherTask struct {
	zerocopy.Task
	pinned gpu.Pinned
}

func patcherTarget(replace func(*patcher) patcherMethods) props.Target {
	return wrapTarget(tables.New(func(d gpu.Device, s gpu.Stream, inputs, outputs []zerocopy.Tensor) (tables.Table, error) {
		p := &patcher{device: d, stream: s}
		p.self = replace(p)
		return p, p.declare(inputs, outputs)
	}))
}

func (p *patcher) Register(task zerocopy.Task) ([]bool, error) {
	matched := make([]bool, len(task.Slots))
	for i, slot := range task.Slots {
		t := p.owner(slot.Address)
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
	p.tasks = append(p.tasks, &patcherTask{task, pinned})
	return matched, nil
}

func (p *patcher) Bind(ctx context.Context, label string, inputs, outputs []zerocopy.Buffer) error {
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
			if err := p.stream.Copy(t.place(), t.buffer, t.Size); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *patcher) check(tensors []*patcherTensor, buffers []zerocopy.Buffer) error {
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

func (p *patcher) patch(k *patcherTask) error {
	args := slices.Clone(k.Args)
	for _, slot := range k.Slots {
		if t := p.owner(slot.Address); t != nil && t.home != nil {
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

func (p *patcher) fits(t *patcherTensor, b zerocopy.Buffer) bool { return b.Size >= t.Size }
func (p *patcher) selects(k *patcherTask, label string) bool {
	return k.Label == "" || k.Label == label
}
func (p *patcher) slotValue(t *patcherTensor, relative int) gpu.Ptr {
	return t.place().Add(relative)
}
func (p *patcher) changed(k *patcherTask, args []byte) bool { return !bytes.Equal(k.Args, args) }
func (p *patcher) awaitUploads(ctx context.Context) error   { return p.stream.Synchronize(ctx) }
func (p *patcher) copiesIn(t *patcherTensor) bool           { return t.place() != t.buffer }

func (p *patcher) Finish() (err error) {
	for _, t := range p.outputs {
		if t.place() != t.buffer {
			err = errors.Join(err, p.stream.Copy(t.buffer, t.place(), t.Size))
		}
	}
	return err
}

func (p *patcher) Close(ctx context.Context) error {
	err := p.stream.Synchronize(ctx)
	for _, k := range p.tasks {
		err = errors.Join(err, p.device.FreePinned(k.pinned))
	}
	return err
}
