// Package trace reads the allocations of real programs: glibc's mtrace, valgrind's --trace-malloc,
// lifetimes as CSV, PyTorch's profiler JSON and memory snapshots, and allocheck's own scripts.
//
// A file is read once, as a stream. What is kept is a few bytes for each event, with addresses
// already matched to blocks, so that it can be played many times. Whatever a reader leaves out or
// has to guess is in the warnings, and whatever it cannot make sense of is an *Error.
package trace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math/bits"
)

// The limits on what Read takes.
const (
	MaxLineBytes     = 1 << 20
	MaxPreambleBytes = 16 << 20 // of other text before the first line of a known format
	MaxNesting       = 10_000   // of JSON, where encoding/json sets it, and of a pickle
	MaxValueBytes    = 16 << 20 // of one JSON event, or other value beside traceEvents
	MaxPickleBytes   = 1 << 30  // of memory for the objects of a pickle
	MaxUnpackedBytes = 8 << 30  // out of gzip
	MaxUnpackRatio   = 500      // of gzip, past the first 64 MiB
	MaxEvents        = 1 << 28
	MaxDevices       = 4096
)

// The causes of an *Error that errors.Is tells apart.
var (
	ErrFormat = errors.New("not a trace in a known format")
	ErrEmpty  = errors.New("the trace holds no allocations")
	ErrLimit  = errors.New("over the limit")
	ErrCode   = errors.New("the pickle names a class or function, and only plain data is read")
)

// An Error says where and why a trace cannot be read.
type Error struct {
	File string
	Line int // 0 where no one line is to blame
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s: line %d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// A Format is a kind of trace file.
type Format string

// The formats.
const (
	Mtrace    Format = "mtrace"
	Valgrind  Format = "valgrind"
	Lifetimes Format = "lifetimes-csv"
	Profiler  Format = "torch-profiler"
	Snapshot  Format = "torch-snapshot"
	Script    Format = "script"
)

// Unit names what Event.Line counts. A snapshot has no lines, so it is the entry of the device's trace.
func (f Format) Unit() string {
	if f == Snapshot {
		return "entry"
	}
	if f == Script {
		return "step"
	}
	return "line"
}

// A Trace is one file.
type Trace struct {
	Format   Format
	Devices  []*Device
	Warnings []string
}

// A Device is one address space: a GPU, or the heap of one process.
type Device struct {
	Name string // such as cpu, cuda:0, or where there are several processes, cpu (pid 41)
	GPU  bool
	Counts
	Len    int // of Events
	Blocks int // the most that are live at once

	packed [][]byte // no event spans two chunks
}

// Counts say what the program did. Events leave out the calls that had no effect on a known block.
type Counts struct {
	Allocs, Frees, Reallocs int64
	UnmatchedFrees          int64  // those of Frees whose block is not in the trace
	UnmatchedReallocs       int64  // those of Reallocs whose block is not, which play as an Alloc
	Failed                  int64  // requests that the program's own allocator refused; not in Allocs
	PeakLive                uint64 // bytes as requested; a realloc releases before it takes
}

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
func (d *Device) Cursor() *Cursor { return &Cursor{rest: d.packed} }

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
	const chunkBytes, longest = 1 << 20, 1 + 4*binary.MaxVarintLen64
	if len(d.packed) == 0 {
		d.packed = [][]byte{nil}
	} else if len(d.packed[len(d.packed)-1]) > chunkBytes-longest {
		d.packed = append(d.packed, make([]byte, 0, chunkBytes))
	}
	last := &d.packed[len(d.packed)-1]
	b := append(*last, byte(e.Kind)|byte(bits.TrailingZeros64(max(e.Align, 1)))<<2)
	if b = binary.AppendUvarint(b, uint64(e.Block)); e.Kind != Free {
		b = binary.AppendUvarint(b, e.Size)
	}
	if e.Kind != Alloc {
		b = binary.AppendUvarint(b, e.Was)
	}
	*last = binary.AppendVarint(b, int64(lines))
	d.Len++
}
