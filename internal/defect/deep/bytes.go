package deep

import (
	"io"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

// A byteRing is a circular buffer whose positions count every byte that has passed through it.
type byteRing struct {
	self            byteRingMethods
	bytes           []byte
	readAt, writeAt uint64
}

// byteRingMethods are those that a defect can replace.
type byteRingMethods interface{ advance(read, written int) }

func (r *byteRing) advance(read, written int) {
	r.readAt += uint64(read)
	r.writeAt += uint64(written)
}

func (r *byteRing) length() int { return int(r.writeAt - r.readAt) }

// from returns the array from a position to its end.
func (r *byteRing) from(position uint64) []byte { return r.bytes[position%uint64(len(r.bytes)):] }

func (r *byteRing) write(p []byte) (int, error) {
	n := min(len(p), len(r.bytes)-r.length())
	copy(r.bytes, p[copy(r.from(r.writeAt), p[:n]):n])
	if r.self.advance(0, n); n < len(p) {
		return n, allocators.ErrNoSpace
	}
	return n, nil
}

func (r *byteRing) read(p []byte) (int, error) {
	if r.readAt >= r.writeAt {
		return 0, io.EOF
	}
	n := min(len(p), r.length())
	copy(p[copy(p[:n], r.from(r.readAt)):n], r.bytes)
	r.self.advance(n, 0)
	return n, nil
}

func (r *byteRing) describe(capacity int) props.Buffer {
	r.bytes = make([]byte, capacity)
	return props.Buffer{Write: r.write, Read: r.read, Len: r.length}
}
