package defect

import (
	"errors"
	"io"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

// A byteRing is a circular array of bytes. It fills, grows or overwrites, as its promises say.
type byteRing struct {
	self byteRingMethods
	p    props.BufferPromises

	bytes      []byte
	head, size int
}

// byteRingMethods are those that a defect can replace.
type byteRingMethods interface {
	io.ReadWriter
	io.ReaderFrom
	io.WriterTo
	io.ByteWriter
	Peek(n int) ([]byte, error)
	Discard(n int) (int, error)
	Len() int
	Reset()
	room() int
	grow(n int)
	vacant() []byte
}

func (r *byteRing) tail() int { return (r.head + r.size) % len(r.bytes) }
func (r *byteRing) room() int { return len(r.bytes) - r.size }
func (r *byteRing) Len() int  { return r.size }
func (r *byteRing) Reset()    { r.head, r.size = 0, 0 }

// vacant returns the free bytes from the tail on, up to the head or the end of the array.
func (r *byteRing) vacant() []byte {
	return r.bytes[r.tail():min(r.tail()+r.self.room(), len(r.bytes))]
}

// filled returns the oldest bytes, up to the end of the array.
func (r *byteRing) filled() []byte { return r.bytes[r.head:min(r.head+r.size, len(r.bytes))] }

func (r *byteRing) drop(n int) { r.head, r.size = (r.head+n)%len(r.bytes), r.size-n }

func (r *byteRing) contents(n int) []byte {
	p := slices.Clone(r.filled()[:min(n, len(r.filled()))])
	return append(p, r.bytes[:min(n, r.size)-len(p)]...)
}

// grow makes room for n more bytes.
func (r *byteRing) grow(n int) {
	r.bytes, r.head = append(r.contents(r.size), make([]byte, max(n, r.size))...), 0
}

// store copies as much of p as there is room for.
func (r *byteRing) store(p []byte) (n int) {
	for range 2 {
		copied := copy(r.self.vacant(), p[n:])
		r.size, n = r.size+copied, n+copied
	}
	return n
}

func (r *byteRing) Write(p []byte) (int, error) {
	switch lacks := len(p) - r.self.room(); {
	case lacks <= 0:
	case r.p.Unbounded:
		r.self.grow(len(p))
	case r.p.Overwrites:
		r.drop(min(lacks, r.size))
		r.store(p[max(len(p)-len(r.bytes), 0):])
		return len(p), nil
	case r.p.AllOrNothing:
		return 0, allocators.ErrNoSpace
	default:
		return r.store(p), allocators.ErrNoSpace
	}
	return r.store(p), nil
}

func (r *byteRing) WriteByte(c byte) error {
	_, err := r.self.Write([]byte{c})
	return err
}

// Read stops at the end of the array, as io.Reader allows.
func (r *byteRing) Read(p []byte) (int, error) {
	if r.self.Len() == 0 {
		return 0, io.EOF
	}
	n := copy(p, r.filled())
	r.drop(n)
	return n, nil
}

func (r *byteRing) ReadByte() (byte, error) {
	var p [1]byte
	_, err := r.self.Read(p[:])
	return p[0], err
}

func (r *byteRing) Peek(n int) ([]byte, error) {
	if n > r.size {
		return r.contents(n), io.EOF
	}
	return r.contents(n), nil
}

func (r *byteRing) Discard(n int) (int, error) {
	n = min(n, r.size)
	r.drop(n)
	return n, nil
}

// readFrom is ReadFrom with took to account for each Read.
func (r *byteRing) readFrom(from io.Reader, took func(n int, err error) (total int)) (total int64, _ error) {
	for {
		if r.self.room() == 0 && r.p.Unbounded {
			r.self.grow(1)
		} else if r.self.room() == 0 {
			return total, allocators.ErrNoSpace
		}
		n, err := from.Read(r.self.vacant())
		if total += int64(took(n, err)); errors.Is(err, io.EOF) {
			return total, nil
		} else if err != nil {
			return total, err
		}
	}
}

func (r *byteRing) ReadFrom(from io.Reader) (int64, error) {
	return r.readFrom(from, func(n int, _ error) int {
		r.size += n
		return n
	})
}

func (r *byteRing) WriteTo(to io.Writer) (total int64, err error) {
	for r.size > 0 && err == nil {
		var n int
		n, err = to.Write(r.filled())
		r.drop(n)
		total += int64(n)
	}
	return total, err
}
