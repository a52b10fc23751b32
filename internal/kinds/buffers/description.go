package buffers

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
)

// A Buffer is one instance of a byte stream: a ring, a linked buffer or a pipe. A nil field is an
// operation that it lacks.
//
// props.Buffer is an alias of it, so an exported field or method is public.
type Buffer struct {
	Write     func(p []byte) (int, error) // required
	Read      func(p []byte) (int, error) // required, unless PeekOnly is promised
	WriteByte func(c byte) error
	ReadByte  func() (byte, error)
	ReadFrom  func(r io.Reader) (int64, error)
	WriteTo   func(w io.Writer) (int64, error)
	Peek      func(n int) ([]byte, error) // the next n bytes, which stay
	Discard   func(n int) (int, error)
	Len       func() int
	Reset     func()          // empties it
	Validate  func() error    // the target's own consistency check
	Close     func() error    // ends the writing side; called once
	Extra     []action.Action // one that Resets empties the buffer
}

// Of takes each field from the method of its name and type, if rw has it.
func Of(rw io.ReadWriter) Buffer {
	if rw == nil {
		return Buffer{} // which check reports
	}
	b := Buffer{Write: rw.Write, Read: rw.Read}
	if has, ok := rw.(io.ByteWriter); ok {
		b.WriteByte = has.WriteByte
	}
	if has, ok := rw.(io.ByteReader); ok {
		b.ReadByte = has.ReadByte
	}
	if has, ok := rw.(io.ReaderFrom); ok {
		b.ReadFrom = has.ReadFrom
	}
	if has, ok := rw.(io.WriterTo); ok {
		b.WriteTo = has.WriteTo
	}
	if has, ok := rw.(interface{ Peek(int) ([]byte, error) }); ok {
		b.Peek = has.Peek
	}
	if has, ok := rw.(interface{ Discard(int) (int, error) }); ok {
		b.Discard = has.Discard
	}
	if has, ok := rw.(interface{ Len() int }); ok {
		b.Len = has.Len
		if has, ok := rw.(interface{ Buffered() int }); ok { // beside it, Len counts something else
			b.Len = has.Buffered
		}
	}
	if has, ok := rw.(interface{ Reset() }); ok {
		b.Reset = has.Reset
	}
	if has, ok := rw.(interface{ Validate() error }); ok {
		b.Validate = has.Validate
	}
	if has, ok := rw.(io.Closer); ok {
		b.Close = has.Close
	}
	return b
}

// check says what makes no sense in the description of an instance, if anything.
func (b *Buffer) check(p *Promises) error {
	switch {
	case b.Write == nil:
		return errors.New("the field Buffer.Write is nil, and it is required")
	case b.Read == nil && !p.PeekOnly:
		return errors.New("the field Buffer.Read is nil, and it is required, unless the promise PeekOnly says that there is none")
	case p.PeekOnly && (b.Peek == nil || b.Read != nil):
		return errors.New("the promise PeekOnly needs the field Buffer.Peek, and a nil Buffer.Read")
	case p.StickyErrors && b.ReadFrom == nil && b.WriteTo == nil:
		return errors.New("the promise StickyErrors needs the field Buffer.ReadFrom or Buffer.WriteTo, and both are nil")
	}
	return action.Check(b.Extra)
}

// Promises are what a buffer claims. The zero value claims that it holds exactly its capacity, that a
// Write takes as much as fits, and that no call waits, given one call at a time.
//
// props.BufferPromises is an alias of it, so an exported field or method is public.
type Promises struct {
	// The range that open is called with, 1 to 64 KiB by default.
	MinCapacity, MaxCapacity int
	// Holds returns how many bytes fit, where that is not the capacity. With Blocks it may be 0.
	Holds func(capacity int) int
	// Unbounded says that it is never full. The capacity is where it starts.
	Unbounded bool
	// Overwrites says that when it is full, it drops the oldest bytes.
	Overwrites bool
	// AllOrNothing says that a Write that does not fit writes nothing.
	AllOrNothing bool
	// Concurrent says that one writer and one reader may overlap.
	Concurrent bool
	// Blocks adds to Concurrent that they wait, for room and for a byte, and that Close wakes both.
	Blocks bool
	// RealTime keeps Check from using the virtual clock of testing/synctest, as for a queue.
	RealTime bool
	// MayHoldMore says that the capacity, or Holds, is only the least that fits. It is for a buffer that
	// counts writes or chunks, and not bytes.
	MayHoldMore bool
	// StickyErrors says that an error from the reader of ReadFrom or the writer of WriteTo breaks the buffer
	// for good, so they never return one.
	StickyErrors bool
	// PeekOnly says that it has Peek in place of Read, as the tail of a log does.
	PeekOnly bool
}

const defaultMaxCapacity = 64 << 10

// check says what makes no sense in the promises, if anything.
func (p *Promises) check() error {
	switch {
	case p.Unbounded && p.Holds != nil:
		return errors.New("the field Holds limits a buffer that Unbounded says is never full")
	case p.Unbounded && p.Overwrites:
		return errors.New("the field Overwrites needs a full buffer, which Unbounded says there never is")
	case p.Unbounded && p.MayHoldMore:
		return errors.New("the field MayHoldMore lets a buffer be full, which Unbounded says it never is")
	case p.Overwrites && p.MayHoldMore:
		return errors.New("the field MayHoldMore leaves it open which bytes Overwrites drops")
	case p.PeekOnly && p.Concurrent:
		return errors.New("the field PeekOnly leaves no reader for Concurrent or Blocks")
	case p.AllOrNothing && p.Overwrites:
		return errors.New("the field AllOrNothing says that a Write may take nothing, and Overwrites that it takes all")
	}
	return waiting.CheckCapacities(p.MinCapacity, p.MaxCapacity)
}

// mostThatFits returns the most bytes that a buffer may take, if it holds so many for certain.
func (p *Promises) mostThatFits(holds int) int {
	if p.MayHoldMore {
		return math.MaxInt
	}
	return holds
}

// holds returns how many bytes fit.
func (p *Promises) holds(capacity int) (int, error) {
	switch {
	case p.Unbounded:
		return math.MaxInt, nil
	case p.Holds == nil:
		return capacity, nil
	}
	n := p.Holds(capacity)
	switch handsOver := p.Blocks && !p.Overwrites && !p.AllOrNothing; {
	case n < 0:
		return 0, fmt.Errorf("the promise Holds gives %d for capacity %d, which is negative", n, capacity)
	case n == 0 && !handsOver:
		return 0, fmt.Errorf("the promise Holds gives 0 for capacity %d, and only a buffer whose Write waits for its reader may hold nothing: raise MinCapacity", capacity)
	}
	return n, nil
}
