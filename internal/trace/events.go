package trace

import (
	"encoding/binary"
	"iter"
	"math/bits"
)

// A Kind is what an event does.
type Kind uint8

// The kinds.
const (
	Alloc Kind = iota
	Realloc
	Free
)

func (k Kind) String() string { return [...]string{"alloc", "realloc", "free"}[k] }

// An Event is one call to the allocator.
type Event struct {
	Kind  Kind
	Block uint32 // below Device.Blocks; a freed block's number is used again
	Size  uint64 // 0 for a Free
	Was   uint64 // the block's size before the event; 0 for an Alloc
	Align uint64 // for an Alloc, a power of two above 1, or 0
	Line  int    // where the file has it; see Format.Unit
}

// Events returns the events in order.
func (d *Device) Events() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		var e Event
		for c := d.Cursor(); c.Next(&e); {
			if !yield(e) {
				return
			}
		}
	}
}

// A Cursor reads a device's events one at a time.
type Cursor struct {
	chunk []byte
	at    int // in chunk
	rest  [][]byte
	line  int
}

// Cursor returns a cursor before the first event.
func (d *Device) Cursor() *Cursor { return &Cursor{rest: d.packed.Chunks()} }

// Next sets e to the next event, or reports false after the last.
func (c *Cursor) Next(e *Event) bool {
	if c.at == len(c.chunk) {
		if len(c.rest) == 0 {
			return false
		}
		c.chunk, c.at, c.rest = c.rest[0], 0, c.rest[1:]
	}
	b, head := c.chunk, c.chunk[c.at]
	block, at := uvarint(b, c.at+1)
	*e = Event{Kind: Kind(head & 3), Block: uint32(block), Align: 1 << (head >> 2) &^ 1}
	if e.Kind != Free {
		e.Size, at = uvarint(b, at)
	}
	if e.Kind != Alloc {
		e.Was, at = uvarint(b, at)
	}
	lines, at := uvarint(b, at)
	c.at, c.line = at, c.line+(int(lines>>1)^-int(lines&1)) // as binary.Varint undoes the zigzag
	e.Line = c.line
	return true
}

// uvarint is binary.Uvarint without its checks, which take half the time of a pass over the events.
func uvarint(b []byte, at int) (n uint64, next int) {
	for shift := 0; ; shift += 7 {
		c := b[at]
		if n, at = n|uint64(c&0x7f)<<(shift&63), at+1; c < 0x80 {
			return n, at
		}
	}
}

// pack appends an event. lines is how far it stands from the one before.
func (d *Device) pack(e Event, lines int) {
	var room [1 + 4*binary.MaxVarintLen64]byte
	b := append(room[:0], byte(e.Kind)|byte(bits.TrailingZeros64(max(e.Align, 1)))<<2)
	if b = binary.AppendUvarint(b, uint64(e.Block)); e.Kind != Free {
		b = binary.AppendUvarint(b, e.Size)
	}
	if e.Kind != Alloc {
		b = binary.AppendUvarint(b, e.Was)
	}
	d.packed.Add(binary.AppendVarint(b, int64(lines)))
	d.Len++
}
