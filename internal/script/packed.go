package script

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"strconv"

	"github.com/allocheck/allocheck/internal/base/chunked"
)

// packedSteps holds the steps that have been read so far, in about as many bytes as their names and
// numbers have. Names are matched only once the whole script is known to be good, so one that is
// refused has cost little.
type packedSteps struct {
	records     chunked.Records // an Op with its goroutine, then whichever it has of a name, a label's index and numbers
	record      []byte
	definitions int

	texts   []string // labels and long names, each once
	indices map[string]int
}

// add appends a step. name must be in lower case.
func (p *packedSteps) add(op Op, goroutine uint8, name, label []byte, args []uint64) {
	const longestInline = 16
	record := binary.AppendUvarint(p.record[:0], uint64(goroutine)*NumOps+uint64(op))
	if len(name) > longestInline {
		name = strconv.AppendInt(name[:0], int64(p.index(name)), 10) // no real name starts with a digit
	}
	if op.Role() != Plain {
		record = chunked.AppendBytes(record, name)
	}
	if op.Role() == Defines {
		p.definitions++
	}
	if op.Info().Labelled {
		record = binary.AppendUvarint(record, uint64(p.index(label)))
	}
	for _, arg := range args {
		record = binary.AppendUvarint(record, arg)
	}
	p.records.Add(record)
	p.record = record
}

func (p *packedSteps) index(text []byte) int {
	i, ok := p.indices[string(text)]
	if !ok {
		i, p.texts = len(p.texts), append(p.texts, string(text))
		p.indices[p.texts[i]] = i
	}
	return i
}

// all gives the steps with their names numbered. A name that nothing has defined is 0 and no error, so
// that any line can be deleted from a script.
func (p *packedSteps) all() iter.Seq[Step] {
	return func(yield func(Step) bool) {
		names := nameTable{&p.records, maphash.MakeSeed(), make([]uint64, p.definitions+p.definitions/2+1)}
		var defined Name
		for r := range p.records.All() {
			head := r.Uvarint()
			step := Step{Op: Op(head % NumOps), Goroutine: uint8(head / NumOps)}
			switch step.Op.Role() {
			case Defines:
				defined++
				step.Name = defined
				if position, name := r.Position(), r.Bytes(); string(name) != "_" {
					names.define(name, position, defined)
				}
			case Uses:
				step.Name = names.find(r.Bytes())
			}
			if step.Op.Info().Labelled {
				step.Label = p.texts[r.Uvarint()]
			}
			for i := range step.Op.NumArgs() {
				step.Args[i] = r.Uvarint()
			}
			if !yield(step) {
				return
			}
		}
	}
}

// A nameTable is a hash table of names' latest definitions. A map of strings takes several times the memory.
type nameTable struct {
	records *chunked.Records
	seed    maphash.Seed
	slots   []uint64 // at least one is 0, for empty
}

// From the bottom, a slot holds a Name, where its text is in records, and the top of the text's hash,
// which saves most comparisons. The first two have room for MaxSteps records of up to 128 bytes.
const nameBits, positionBits, hashShift = 25, 31, nameBits + positionBits

func (t *nameTable) define(text []byte, position uint64, name Name) {
	slot, top := t.slot(text)
	*slot = top<<hashShift | position<<nameBits | uint64(name)
}

func (t *nameTable) find(text []byte) Name {
	slot, _ := t.slot(text)
	return Name(*slot % (1 << nameBits))
}

// slot returns the slot that holds text, or the empty one where it belongs, and the top of its hash.
func (t *nameTable) slot(text []byte) (slot *uint64, top uint64) {
	hash := maphash.Bytes(t.seed, text)
	top = hash >> hashShift
	for i := hash % uint64(len(t.slots)); ; i++ {
		if i == uint64(len(t.slots)) {
			i = 0
		}
		if slot = &t.slots[i]; *slot == 0 {
			return slot, top
		}
		if *slot>>hashShift == top {
			if r := t.records.At(*slot >> nameBits % (1 << positionBits)); bytes.Equal(r.Bytes(), text) {
				return slot, top
			}
		}
	}
}
