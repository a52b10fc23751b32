package model

import "github.com/allocheck/allocheck/allocators"

// A Tensor is Size bytes at an Offset in the memory of a compiled neural network.
type Tensor struct{ Offset, Size int }

// A Table runs a compiled network the plain way: copy in, run, copy out. Tensors may overlap. Set the
// fields and use it.
type Table struct {
	Memory          []byte // every tensor lies inside it
	Inputs, Outputs []Tensor
}

// Run copies the inputs into Memory in order, calls tasks on it, and returns copies of the outputs.
// It needs one buffer for each input, at least as long.
func (t *Table) Run(inputs [][]byte, tasks func(memory []byte)) ([][]byte, error) {
	if len(inputs) != len(t.Inputs) {
		return nil, allocators.ErrSize
	}
	for i, in := range t.Inputs {
		if len(inputs[i]) < in.Size {
			return nil, allocators.ErrSize
		}
	}
	for i, in := range t.Inputs {
		copy(t.Memory[in.Offset:][:in.Size], inputs[i])
	}
	tasks(t.Memory)
	outputs := make([][]byte, len(t.Outputs))
	for i, out := range t.Outputs {
		outputs[i] = append(outputs[i], t.Memory[out.Offset:][:out.Size]...)
	}
	return outputs, nil
}
