package tables

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/allocheck/allocheck/allocators/zerocopy"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/tables/tabledef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/model"
)

// A binding is the caller's buffer for each tensor.
type binding map[*tensor]gpu.Ptr

// inPlace is the bit of a choice that puts an input where the tasks will look for it.
const inPlace = 1 << mostTensors

// choose gives tensor i its first or its second buffer, by bit i.
func (m *tableMachine) choose(choice uint64) binding {
	b := binding{}
	for i, t := range m.tensors {
		b[t] = t.buffers[choice>>i&1]
	}
	if choice&inPlace == 0 {
		return b
	}
	for _, t := range m.tensors {
		inputs, _ := split(m.neighbours(t), func(u *tensor) *tensor { return u })
		if h := m.home(t); !t.output && h != nil && len(inputs) == 1 {
			b[t] = b[h].Add(t.Offset - h.Offset)
		}
	}
	return b
}

func (m *tableMachine) buffers(b binding) (inputs, outputs []zerocopy.Buffer) {
	return split(m.tensors, func(t *tensor) zerocopy.Buffer { return zerocopy.Buffer{Address: b[t], Size: t.Size} })
}

// bind binds, with the device's call number fault failing if that is not 0.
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

// judgeUploads brings the images up to date: all of the batch, or after a fault those that went.
func (m *tableMachine) judgeUploads(label string, b binding, whole bool) *machine.Violation {
	for _, k := range m.tasks {
		uploaded := slices.Contains(m.uploads, k.decl.Block)
		if !k.runsIn(label) || !whole && !uploaded {
			continue // if it was changed all the same, the device will see
		}
		image := m.patched(k, b)
		if uploaded && bytes.Equal(image, k.image) {
			return tabledef.RuleUpload.Broke("the block of task %d did not change, and was uploaded", k.number)
		}
		k.image = image
	}
	m.env.Count(counterUploads, len(m.uploads))
	m.env.Count(counterSpared, len(m.tasks)-len(m.uploads))
	m.checkBlocks()
	return nil
}

// infer is a whole run: new inputs, Bind, the tasks of a batch, Finish, and the comparison.
func (m *tableMachine) infer(label string, b binding) *machine.Violation {
	m.runs++
	m.env.AddWork(8 << 10)
	tensors, base := slices.Clone(m.tensors), m.memory
	tasks := slices.DeleteFunc(slices.Clone(m.tasks), func(k *task) bool { return !k.runsIn(label) })
	want := m.predict(tasks)
	m.launch("fill the buffers", func(r *mock.Run) *machine.Violation {
		clear(r.Write(base, memorySize)) // bytes that no task writes start the same here as in the model
		inputs, outputs := split(tensors, func(t *tensor) *tensor { return t })
		for _, t := range outputs {
			clear(r.Write(b[t], t.Size))
		}
		for _, t := range inputs {
			copy(r.Write(b[t], t.Size), want[t])
		}
		return nil
	})
	if v := m.bind(label, b, 0); v != nil {
		return v
	}
	m.launch("run the tasks", func(r *mock.Run) *machine.Violation {
		for _, k := range tasks {
			k.run(memory{r.Read, r.Write}, r.Read(k.decl.Block, len(k.decl.Args)), base.Add(scratch))
		}
		return nil
	})
	if err := m.table.Finish(); err != nil {
		return blockdef.RuleRefusal.Broke("Finish after a Bind: %v", err)
	}
	m.compare(tensors, b, want)
	return nil
}

// predict draws the inputs of a run, and returns them with the model's outputs.
func (m *tableMachine) predict(tasks []*task) map[*tensor][]byte {
	inputs, outputs := split(m.tensors, func(t *tensor) *tensor { return t })
	table := model.Table{Memory: make([]byte, memorySize)}
	table.Inputs, table.Outputs = split(m.tensors, func(t *tensor) model.Tensor { return t.Tensor })
	want, r := map[*tensor][]byte{}, rng.New(uint64(m.runs), 0)
	var data [][]byte
	for _, t := range inputs {
		for range t.Size {
			want[t] = append(want[t], byte(1+r.Intn(255)))
		}
		data = append(data, want[t])
		if h := m.home(t); h != nil && h != t {
			m.env.Count(counterShared, 1)
		}
	}
	results, err := table.Run(data, func(bytes []byte) {
		at := func(p gpu.Ptr, size int) []byte { return bytes[p-m.memory:][:size] }
		for _, k := range tasks {
			k.run(memory{at, at}, k.decl.Args, m.memory.Add(scratch))
		}
	})
	must(err)
	for i, t := range outputs {
		want[t] = results[i]
	}
	m.env.Count(counterRuns, min(len(outputs), 1))
	return want
}

// compare has the device check the outputs, and that the inputs with buffers of their own are intact.
func (m *tableMachine) compare(tensors []*tensor, b binding, want map[*tensor][]byte) {
	m.launch("check the buffers", func(r *mock.Run) *machine.Violation {
		for _, t := range tensors {
			if got := r.Read(b[t], t.Size); slices.Contains(t.buffers[:], b[t]) && !bytes.Equal(got, want[t]) {
				return tabledef.RuleOutput.Broke("after a run the buffer of %v holds %x, and should hold %x", t.name, got, want[t])
			}
		}
		return nil
	})
}
