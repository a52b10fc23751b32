package zerocopy

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/gpu"
)

const slotSize = 8

// A Task is one launch of the model, as far as its arguments go.
type Task struct {
	Name  string  // for messages
	Label string  // its batch; a task with none belongs to every batch
	Block gpu.Ptr // where its arguments lie on the device
	Args  []byte  // what that block holds now
	Slots []Slot
}

// A Slot is 8 bytes of an argument block, at any offset, that hold an address in little-endian order.
type Slot struct {
	Offset  int
	Address gpu.Ptr
}

type task struct {
	title, label string
	block        gpu.Ptr
	size         int
	image        []byte // nil if there is nothing to patch
	patches      []patch
}

// A patch is a slot that holds an address some way into the buffer of home.
type patch struct {
	offset   int
	home     *tensor
	distance gpu.Ptr
}

func (p patch) value() uint64 { return uint64(p.home.buffer + p.distance) }

// Register records the slots whose address is exactly that of a tensor or of one of its parts, and
// reports for each slot whether it was one. An address elsewhere inside a tensor is no match:
// declare a part there, or make the tensor CopyOnly. The table keeps a copy of Args, and uploads
// whole blocks, so from now on nothing else may change the block of a task with a match. The next
// Bind is the first to patch it.
func (t *Table) Register(decl Task) (matched []bool, err error) {
	if !t.open {
		return nil, errClosed
	}
	k := &task{title: title("task", len(t.tasks), decl.Name), label: decl.Label, block: decl.Block, size: len(decl.Args)}
	if err := t.checkSlots(decl); err != nil {
		return nil, fmt.Errorf("zerocopy: %s: %w", k.title, err)
	}
	at, err := t.findRoom(k)
	if err != nil {
		return nil, fmt.Errorf("zerocopy: the block of %s%s: %w", k.title, t.naming(decl.Slots...), err)
	}
	matched = make([]bool, len(decl.Slots))
	for i, slot := range decl.Slots {
		owner := t.byAddress[slot.Address]
		if matched[i] = owner != nil; matched[i] && owner.home != nil {
			k.patches = append(k.patches, patch{slot.Offset, owner.home, slot.Address - owner.home.address})
		}
	}
	if k.patches != nil {
		k.image = slices.Clone(decl.Args)
		t.staging.need += k.size
	}
	t.tasks = slices.Insert(t.tasks, at, k)
	return matched, nil
}

func (t *Table) checkSlots(decl Task) error {
	slots := slices.SortedFunc(slices.Values(decl.Slots), func(a, b Slot) int { return cmp.Compare(a.Offset, b.Offset) })
	for i, slot := range slots {
		if slot.Offset < 0 || slot.Offset > len(decl.Args)-slotSize {
			return fmt.Errorf("the slot at %d%s, in a block of %d bytes: %w", slot.Offset, t.naming(slot), len(decl.Args), ErrOutside)
		}
		if i > 0 && slot.Offset-slots[i-1].Offset < slotSize {
			return fmt.Errorf("the slots at %d and %d%s: %w", slots[i-1].Offset, slot.Offset, t.naming(slots[i-1], slot), ErrOverlap)
		}
	}
	return nil
}

// naming returns a clause with the tensors that some slots refer to, if they refer to any.
func (t *Table) naming(slots ...Slot) string {
	clause, joint := "", ", for "
	for _, slot := range slots {
		if owner := t.byAddress[slot.Address]; owner != nil {
			clause, joint = clause+joint+owner.title, " and "
		}
	}
	return clause
}

// findRoom returns the index for k in t.tasks. Blocks must be apart, or an upload would undo another.
func (t *Table) findRoom(k *task) (int, error) {
	if err := checkRange(k.block, k.size); err != nil {
		return 0, err
	}
	at, _ := slices.BinarySearchFunc(t.tasks, k, func(a, b *task) int {
		return cmp.Or(cmp.Compare(a.block, b.block), cmp.Compare(a.size, b.size))
	})
	for _, other := range t.tasks[max(at-1, 0):min(at+1, len(t.tasks))] {
		if other.block < k.block.Add(k.size) && k.block < other.block.Add(other.size) {
			return 0, fmt.Errorf("it shares bytes with that of %s: %w", other.title, ErrOverlap)
		}
	}
	return at, nil
}

// outdated reports whether the block needs an upload for a run of the given batch.
func (k *task) outdated(label string) bool {
	return (k.label == "" || k.label == label) && slices.ContainsFunc(k.patches, func(p patch) bool {
		return binary.LittleEndian.Uint64(k.image[p.offset:]) != p.value()
	})
}

// apply patches a copy of the block.
func (k *task) apply(args []byte) {
	for _, p := range k.patches {
		binary.LittleEndian.PutUint64(args[p.offset:], p.value())
	}
}
