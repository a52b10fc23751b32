package zerocopy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
)

// A Table knows which slots of a model's tasks hold its inputs and outputs. One goroutine uses it at
// a time. Make one with [New]: the zero Table is closed.
type Table struct {
	stream          gpu.Stream
	inputs, outputs []*tensor
	byAddress       map[gpu.Ptr]*tensor // of tensors and parts
	tasks           []*task             // in order of block
	staging         staging
	bound, open     bool
}

// New declares a model's inputs and outputs. The table submits its work to stream, which belongs to
// device, and the caller launches the tasks there too. Both stay the caller's to close.
func New(device gpu.Device, stream gpu.Stream, inputs, outputs []Tensor) (*Table, error) {
	if device == nil || stream == nil {
		return nil, fmt.Errorf("zerocopy: a table needs a device and a stream: %w", allocators.ErrOption)
	}
	t := &Table{open: true, stream: stream, byAddress: map[gpu.Ptr]*tensor{}, staging: staging{device: device, stream: stream}}
	var err error
	if t.inputs, err = t.declare(inputs, false); err != nil {
		return nil, err
	}
	if t.outputs, err = t.declare(outputs, true); err != nil {
		return nil, err
	}
	assignHomes(slices.Concat(t.inputs, t.outputs))
	return t, nil
}

func (t *Table) declare(decls []Tensor, output bool) ([]*tensor, error) {
	tensors := make([]*tensor, len(decls))
	for i, decl := range decls {
		made, err := newTensor(decl, output, i)
		if err != nil {
			return nil, err
		}
		tensors[i], t.byAddress[made.address] = made, made
		for _, part := range made.parts {
			t.byAddress[part.Address] = made
		}
	}
	return tensors, nil
}

// Parts lists the parts of every tensor, in the order in which they were declared. A tensor with
// none of its own is listed as one part, the whole.
func (t *Table) Parts() (inputs, outputs [][]Part) { return partsOf(t.inputs), partsOf(t.outputs) }

func partsOf(tensors []*tensor) [][]Part {
	parts := make([][]Part, len(tensors))
	for i, t := range tensors {
		parts[i] = slices.Clone(t.parts)
	}
	return parts
}

// Close waits for the table's uploads, and releases its pinned memory and its event. If the wait
// fails on a device that is not lost, as when ctx ends, the table stays open. If ctx ends while the
// device frees the memory, the table is closed and that goes on. A second Close only waits for it.
func (t *Table) Close(ctx context.Context) error {
	err := t.staging.wait(ctx)
	if err != nil && !errors.Is(err, gpu.ErrLost) {
		return fmt.Errorf("zerocopy: waiting to close: %w", err)
	}
	t.open = false
	return errors.Join(err, t.staging.release(ctx))
}
