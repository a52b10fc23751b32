package zerocopy

import (
	"context"
	"fmt"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
)

// A Buffer is device memory of the caller's. It may be longer than its tensor.
type Buffer struct {
	Address gpu.Ptr
	Size    int
}

// Bind submits what makes the next run use the given buffers, one for each tensor in order: the
// uploads of the blocks that change, in tasks with no label or this one, and the copies of inputs.
// The caller then launches those tasks on the table's stream, and calls [Table.Finish].
//
// After a bad argument, the Bind before is still in force. After an error of the device or of ctx,
// none is, and Bind may be called again.
func (t *Table) Bind(ctx context.Context, label string, inputs, outputs []Buffer) error {
	if !t.open {
		return errClosed
	}
	if err := t.checkBuffers(inputs, outputs); err != nil {
		return err
	}
	t.bound = false
	for i, in := range t.inputs {
		in.buffer = inputs[i].Address
	}
	for i, out := range t.outputs {
		out.buffer = outputs[i].Address
	}
	if err := t.upload(ctx, label); err != nil {
		return err
	}
	err := t.copyAll(t.inputs)
	t.bound = err == nil
	return err
}

// Finish submits the copies of the outputs that the tasks did not write in place. The outputs are
// ready when the stream is.
func (t *Table) Finish() error {
	switch {
	case !t.open:
		return errClosed
	case !t.bound:
		return fmt.Errorf("zerocopy: Finish: %w", ErrUnbound)
	}
	return t.copyAll(t.outputs)
}

func (t *Table) upload(ctx context.Context, label string) error {
	staged := 0
	for _, k := range t.tasks {
		if !k.outdated(label) {
			continue
		}
		if staged == 0 {
			if err := t.staging.prepare(ctx); err != nil {
				return fmt.Errorf("zerocopy: preparing to upload: %w", err)
			}
		}
		pinned := t.staging.memory.Slice(staged, staged+k.size)
		staged += k.size
		pinned.CopyFrom(k.image)
		k.apply(pinned.Writable())
		if err := t.staging.submit(k.block, pinned); err != nil {
			return fmt.Errorf("zerocopy: uploading the block of %s: %w", k.title, err)
		}
		k.apply(k.image) // only now, so that a block that failed to go is still outdated
	}
	return t.staging.fence()
}

func (t *Table) copyAll(tensors []*tensor) error {
	for _, x := range tensors {
		dst, src := x.address, x.buffer
		if x.home != nil {
			dst = x.place(x.home.buffer)
		}
		if dst == src {
			continue
		}
		if x.output {
			dst, src = src, dst
		}
		if err := t.stream.Copy(dst, src, x.size); err != nil {
			return fmt.Errorf("zerocopy: copying %s: %w", x.title, err)
		}
	}
	return nil
}

func (t *Table) checkBuffers(inputs, outputs []Buffer) error {
	if err := checkEach("input", t.inputs, inputs); err != nil {
		return err
	}
	if err := checkEach("output", t.outputs, outputs); err != nil {
		return err
	}
	if err := checkCopies(t.inputs, inputs, outputs); err != nil {
		return err
	}
	return checkCopies(t.outputs, outputs, outputs)
}

func checkEach(kind string, tensors []*tensor, buffers []Buffer) error {
	switch n := len(tensors); {
	case len(buffers) < n:
		return fmt.Errorf("zerocopy: %d buffers for %d %ss leave none for %s: %w", len(buffers), n, kind, tensors[len(buffers)].title, allocators.ErrSize)
	case len(buffers) > n && n > 0:
		return fmt.Errorf("zerocopy: %d buffers, but the last %s is %s: %w", len(buffers), kind, tensors[n-1].title, allocators.ErrSize)
	case len(buffers) > n:
		return fmt.Errorf("zerocopy: %d buffers, but there is no %s: %w", len(buffers), kind, allocators.ErrSize)
	}
	for i, x := range tensors {
		if err := checkRange(buffers[i].Address, buffers[i].Size); err != nil {
			return fmt.Errorf("zerocopy: the buffer of %s: %w", x.title, err)
		}
		if buffers[i].Size < x.size {
			return fmt.Errorf("zerocopy: %s has %d bytes, and its buffer %d: %w", x.title, x.size, buffers[i].Size, allocators.ErrSize)
		}
	}
	return nil
}

// checkCopies rejects a buffer that overlaps, without being, the place that it is copied to or from.
func checkCopies(tensors []*tensor, buffers, outputs []Buffer) error {
	for i, x := range tensors {
		buffer, place := buffers[i].Address, x.address
		if x.home == x {
			continue
		}
		if x.home != nil {
			place = x.place(outputs[x.home.index].Address)
		}
		if buffer != place && max(buffer, place)-min(buffer, place) < gpu.Ptr(x.size) {
			return fmt.Errorf("zerocopy: %s has its buffer at %v, and the tasks need it at %v: %w", x.title, buffer, place, ErrOverlap)
		}
	}
	return nil
}
