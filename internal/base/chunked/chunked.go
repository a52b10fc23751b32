// Package chunked keeps very many small records in little memory. A slice that grows by append
// leaves several times its size behind as garbage.
package chunked

import (
	"encoding/binary"
	"iter"
)

// ChunkBytes is the size of the longest record.
const ChunkBytes = 1 << 20

// Records is a list of records. The zero value is empty.
type Records struct {
	chunks [][]byte // no record spans two
	n      int
}

// Len returns the number of records.
func (r *Records) Len() int { return r.n }

// Add appends a copy of a record, which must not be empty.
func (r *Records) Add(record []byte) {
	if len(r.chunks) == 0 {
		r.chunks = [][]byte{nil} // the first one grows, so a few records cost little
	} else if len(r.chunks[len(r.chunks)-1])+len(record) > ChunkBytes {
		r.chunks = append(r.chunks, make([]byte, 0, ChunkBytes))
	}
	last := &r.chunks[len(r.chunks)-1]
	*last = append(*last, record...)
	r.n++
}

// Chunks returns the bytes of the records in order, for a caller that decodes them itself.
func (r *Records) Chunks() [][]byte { return r.chunks }

// All gives a Reader at the start of each record in turn. The loop's body must read the whole record.
func (r *Records) All() iter.Seq[*Reader] {
	return func(yield func(*Reader) bool) {
		var at Reader
		for i, chunk := range r.chunks {
			for at = (Reader{chunk, 0, uint64(i) * ChunkBytes}); at.offset < len(chunk); {
				if !yield(&at) {
					return
				}
			}
		}
	}
}

// At returns a Reader at a position that another one has been at, with bytes left to read.
func (r *Records) At(position uint64) Reader {
	return Reader{r.chunks[position/ChunkBytes], int(position % ChunkBytes), position - position%ChunkBytes}
}

// A Reader reads the fields of a record.
type Reader struct {
	chunk  []byte
	offset int
	base   uint64 // the position of the chunk
}

// Position returns where the reader is, for Records.At.
func (r *Reader) Position() uint64 { return r.base + uint64(r.offset) }

// Uvarint reads what binary.AppendUvarint wrote.
func (r *Reader) Uvarint() uint64 {
	n, size := binary.Uvarint(r.chunk[r.offset:])
	r.offset += size
	return n
}

// Varint reads what binary.AppendVarint wrote.
func (r *Reader) Varint() int64 {
	n, size := binary.Varint(r.chunk[r.offset:])
	r.offset += size
	return n
}

// Bytes reads what AppendBytes wrote. The caller must not change the result.
func (r *Reader) Bytes() []byte {
	n := int(r.Uvarint())
	r.offset += n
	return r.chunk[r.offset-n : r.offset]
}

// AppendBytes appends a field of any length to a record.
func AppendBytes(record, field []byte) []byte {
	return append(binary.AppendUvarint(record, uint64(len(field))), field...)
}
