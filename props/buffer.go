package props

import (
	"io"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/buffers"
)

// RuleCount is the rule of buffers that a call's count is the number of bytes that it moved, and that a
// short one comes with an error. Buffers have RuleContent and the rules of queues too, with bytes for items.
const RuleCount Rule = "count"

// A Buffer is one instance of a byte stream: a ring, a linked buffer or a pipe. A nil field is an
// operation that it lacks.
//
// Write and Read are required. Its other fields are WriteByte, ReadByte, ReadFrom, WriteTo, Peek, Discard,
// Len, Reset, Validate, Close and Extra. [buffers.Buffer] gives their types.
type Buffer = buffers.Buffer

// BufferPromises are what a buffer claims. The zero value claims that it holds exactly its capacity, that
// a Write takes as much as fits, and that no call waits, given one call at a time.
//
// MinCapacity, MaxCapacity, Holds, MayHoldMore and Unbounded say how much it holds; Overwrites and
// AllOrNothing what a Write does that does not fit; Concurrent, Blocks and RealTime how calls overlap and
// wait; StickyErrors that a failed ReadFrom or WriteTo breaks it; and PeekOnly that it has no Read.
// [buffers.Promises] describes each.
type BufferPromises = buffers.Promises

// ForBuffer describes a byte stream. open makes a fresh instance for each run. A description that makes
// no sense is reported when the target is first checked.
func ForBuffer(p BufferPromises, open func(capacity int) (Buffer, error)) Target {
	return Target(handle.Wrap(buffers.New(p, open)))
}

// BufferOf returns a Buffer that has each field from the method of its name and type, if rw has one. Where
// it has both Len and Buffered, the field Len is Buffered.
func BufferOf(rw io.ReadWriter) Buffer { return buffers.Of(rw) }
