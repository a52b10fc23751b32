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
	records     chunked.Records // an Op, then whichever it has of a name, a label's index and numbers
	record      []byte
	definitions int

	texts   []string // labels and long names, each once
	indices map[string]int
}

// add appends a step. name must be in lower case.
func (p *packedSteps) add(op Op, name, label []byte, args []uint64) {
	const longestInline = 16
	record := binary.AppendUvarint(p.record[:0], uint64(op))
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
			step := Step{Op: Op(r.Uvarint())}
			switch step.Op.Role() {
			case Defines:
				defined++
				step.Name = defined
				if position, name := r.Position(), r.Bytes(); string(name) != "_" {
					*names.slot(name) = position<<nameBits | uint64(defined)
				}
			case Uses:
				step.Name = Name(*names.slot(r.Bytes()) % (1 << nameBits))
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

// A nameTable is a hash table of names' latest definitions. A map of strings takes five times the memory.
type nameTable struct {
	records *chunked.Records
	seed    maphash.Seed
	slots   []uint64 // where a name's text is in records, above its Name; at least one is 0, for empty
}

// nameBits is enough for MaxSteps names.
const nameBits = 25

// slot returns the slot that holds name, or the empty one where it belongs.
func (t *nameTable) slot(name []byte) *uint64 {
	for i := maphash.Bytes(t.seed, name); ; i++ {
		i %= uint64(len(t.slots))
		slot := &t.slots[i]
		if *slot == 0 {
			return slot
		}
		if r := t.records.At(*slot >> nameBits); bytes.Equal(r.Bytes(), name) {
			return slot
		}
	}
}
