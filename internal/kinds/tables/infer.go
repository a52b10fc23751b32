package tables

import (
	"bytes"
	"slices"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/tables/tabledef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/model"
)

// infer is a whole run: new inputs, Bind, the tasks of the label, Finish, and the comparison.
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
			k.run(memoryAccess{r.Read, r.Write}, r.Read(k.decl.Block, len(k.decl.Args)), base.Add(scratchOffset))
		}
		return nil
	})
	if err := m.table.Finish(); err != nil {
		return blockdef.RuleRefusal.Broke("Finish after a Bind: %v", err)
	}
	m.checkBuffers(tensors, b, want)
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
		if h := m.backing(t); h != nil && h != t {
			m.env.Count(counterShared, 1)
		}
	}
	results, err := table.Run(data, func(bytes []byte) {
		at := func(p gpu.Ptr, size int) []byte { return bytes[p-m.memory:][:size] }
		for _, k := range tasks {
			k.run(memoryAccess{at, at}, k.decl.Args, m.memory.Add(scratchOffset))
		}
	})
	must(err)
	for i, t := range outputs {
		want[t] = results[i]
	}
	m.env.Count(counterRuns, min(len(outputs), 1))
	return want
}

// checkBuffers has the device check the outputs, and that the inputs with buffers of their own are intact.
func (m *tableMachine) checkBuffers(tensors []*tensor, b binding, want map[*tensor][]byte) {
	m.launch("check the buffers", func(r *mock.Run) *machine.Violation {
		for _, t := range tensors {
			if got := r.Read(b[t], t.Size); slices.Contains(t.buffers[:], b[t]) && !bytes.Equal(got, want[t]) {
				return tabledef.RuleOutput.Broke("after a run the buffer of %v holds %x, and should hold %x", t.name, got, want[t])
			}
		}
		return nil
	})
}
