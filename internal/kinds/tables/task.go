package tables

import (
	"bytes"
	"encoding/binary"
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

const mostTasks = 8

var labels = [...]string{"", "one", "two"} // a task without a label runs under all of them

func labelOf(n uint64) string { return labels[n%uint64(len(labels))] }

// A task hashes its source into the scratch word, and fills its destination from that. So every
// output depends on all that was read before it.
type task struct {
	number   int
	label    string
	extent   model.Tensor // of the tensor that the step named
	src, dst model.Tensor
	decl     zerocopy.Task // slots: the source, the destination, and one byte into the extent
	image    []byte        // what its block should hold; never changed in place: pending kernels read it
}

// A memoryAccess gives a task its bytes, on the device or in the model.
type memoryAccess struct {
	read, write func(p gpu.Ptr, size int) []byte
}

func (k *task) run(mem memoryAccess, args []byte, scratch gpu.Ptr) {
	slot := func(i int) gpu.Ptr { return gpu.Ptr(binary.LittleEndian.Uint64(args[k.decl.Slots[i].Offset:])) }
	sum := binary.LittleEndian.Uint64(mem.read(scratch, 8)) + uint64(k.number) + 1
	for _, b := range mem.read(slot(0), k.src.Size) {
		sum = sum*0x100000001b3 ^ uint64(b)
	}
	r := rng.New(sum, 0)
	binary.LittleEndian.PutUint64(mem.write(scratch, 8), sum)
	dst := mem.write(slot(1), k.dst.Size)
	for i := range dst {
		dst[i] = byte(r.Uint64())
	}
}

func (k *task) runsIn(label string) bool { return k.label == "" || k.label == label }

// addTask adds a task that reads an extent of an input, or writes an extent of an output from the
// extent of the task before.
func (m *tableMachine) addTask(t *tensor, label string, part uint64) (bool, *machine.Violation) {
	if len(m.tasks) == mostTasks {
		return false, nil
	}
	extents, word := t.extents(), model.Tensor{Offset: scratchOffset, Size: 8}
	k := &task{number: len(m.tasks), label: label, extent: extents[part%uint64(len(extents))]}
	if k.src, k.dst = k.extent, word; t.output {
		if k.src, k.dst = word, k.extent; k.number > 0 {
			k.src = m.tasks[k.number-1].extent
		}
	}
	k.decl = m.layOut(k)
	m.tasks = append(m.tasks, k)
	return true, m.load(k)
}

// layOut makes a task's block. Its slots are adjacent, are listed last first, have any alignment, and in
// some blocks touch the start or the end. In every second block the extent's address follows them, but not
// as a slot, so it must not be patched.
func (m *tableMachine) layOut(k *task) zerocopy.Task {
	d := zerocopy.Task{Label: k.label, Args: bytes.Repeat([]byte{0xa5}, k.number)}
	for _, offset := range []int{k.extent.Offset + 1, k.dst.Offset, k.src.Offset} {
		d.Slots = slices.Insert(d.Slots, 0, zerocopy.Slot{Offset: len(d.Args), Address: m.memory.Add(offset)})
		d.Args = binary.LittleEndian.AppendUint64(d.Args, uint64(m.memory.Add(offset)))
	}
	if k.number%2 == 0 {
		d.Args = binary.LittleEndian.AppendUint64(d.Args, uint64(m.memory.Add(k.extent.Offset)))
	}
	d.Block = m.alloc(len(d.Args))
	return d
}

// load writes a task's block as it was compiled, and registers it from a copy that is then cleared, so
// that a table which keeps the caller's slices is caught.
func (m *tableMachine) load(k *task) *machine.Violation {
	k.image = k.decl.Args
	m.launch("load", func(r *mock.Run) *machine.Violation {
		copy(r.Write(k.decl.Block, len(k.decl.Args)), k.decl.Args)
		return nil
	})
	passed := k.decl
	passed.Args, passed.Slots = slices.Clone(passed.Args), slices.Clone(passed.Slots)
	matched, err := m.table.Register(passed)
	if err != nil {
		return blockdef.RuleRefusal.Broke("task %d is sound, and was refused: %v", k.number, err)
	}
	clear(passed.Args)
	clear(passed.Slots)
	var want []bool
	for _, slot := range k.decl.Slots {
		want = append(want, m.tensorAt(slot.Address) != nil)
	}
	if !slices.Equal(matched, want) {
		return commondef.RuleModel.Broke("the slots of task %d matched as %v, and should as %v", k.number, matched, want)
	}
	return nil
}

// tensorAt returns a tensor that has exactly this address, or a part that has.
func (m *tableMachine) tensorAt(address gpu.Ptr) *tensor {
	for _, t := range m.tensors {
		if relative := int(address - m.memory.Add(t.Offset)); relative == 0 || slices.Contains(t.relatives, relative) {
			return t
		}
	}
	return nil
}

// patched returns what a task's block should hold once it has been bound.
func (m *tableMachine) patched(k *task, b binding) []byte {
	image := slices.Clone(k.image)
	for _, slot := range k.decl.Slots {
		if t := m.tensorAt(slot.Address); t != nil {
			if h := m.backing(t); h != nil {
				binary.LittleEndian.PutUint64(image[slot.Offset:], uint64(b[h]+slot.Address-m.memory.Add(h.Offset)))
			}
		}
	}
	return image
}

// checkBlocks has the device compare every block with its image, once the work so far has run.
func (m *tableMachine) checkBlocks() {
	tasks := make([]task, len(m.tasks))
	for i, k := range m.tasks {
		tasks[i] = *k
	}
	m.launch("check the blocks", func(r *mock.Run) *machine.Violation {
		for _, k := range tasks {
			if got := r.Read(k.decl.Block, len(k.image)); !bytes.Equal(got, k.image) {
				return k.describeMismatch(got)
			}
		}
		return nil
	})
}

func (k *task) describeMismatch(got []byte) *machine.Violation {
	for _, slot := range k.decl.Slots {
		if is, want := binary.LittleEndian.Uint64(got[slot.Offset:]), binary.LittleEndian.Uint64(k.image[slot.Offset:]); is != want {
			return tabledef.RulePatch.Broke("the slot at %d of task %d holds %#x, and should hold %#x", slot.Offset, k.number, is, want)
		}
	}
	return tabledef.RulePatch.Broke("the block of task %d has changed outside its slots, from %x to %x", k.number, k.image, got)
}
