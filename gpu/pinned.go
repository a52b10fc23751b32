package gpu

import "fmt"

// Pinned is a range of page-locked host memory, the only kind that an asynchronous copy may use.
// The host reaches it through methods, so that a back end can see each access. Like a slice, it is a
// small value that refers to the memory. Two are == if they are the same range of one allocation.
// The zero value is empty.
type Pinned struct {
	host     Host
	off, len int
}

// A Host is one allocation of pinned memory, as a back end implements it. Its dynamic type must be
// comparable.
type Host interface {
	// Access returns the bytes from off to off+size, which the host is about to read or write.
	Access(off, size int, write bool) []byte
}

// NewPinned is for back ends. It returns the first size bytes of h.
func NewPinned(h Host, size int) Pinned { return Pinned{host: h, len: size} }

// Host is for back ends. It returns the allocation that p lies in, and where p starts in it.
func (p Pinned) Host() (h Host, off int) { return p.host, p.off }

// Len returns the size of p in bytes.
func (p Pinned) Len() int { return p.len }

// Slice returns the part of p from one offset up to another. It panics where slicing would.
func (p Pinned) Slice(from, to int) Pinned {
	if from < 0 || from > to || to > p.len {
		panic(fmt.Sprintf("gpu: slice [%d:%d] of %d pinned bytes", from, to, p.len))
	}
	return Pinned{p.host, p.off + from, to - from}
}

// CopyFrom copies src to the start of p, as far as both reach, and returns the number of bytes.
func (p Pinned) CopyFrom(src []byte) int {
	return copy(p.access(min(p.len, len(src)), true), src)
}

// CopyTo copies the start of p to dst, as far as both reach, and returns the number of bytes.
func (p Pinned) CopyTo(dst []byte) int {
	return copy(dst, p.access(min(p.len, len(dst)), false))
}

// Readable returns the memory itself, and counts as a read of all of it, made now. Call it again
// for each use: a back end cannot see what is done with a slice that was kept.
func (p Pinned) Readable() []byte { return p.access(p.len, false) }

// Writable is Readable for writing.
func (p Pinned) Writable() []byte { return p.access(p.len, true) }

func (p Pinned) access(size int, write bool) []byte {
	if size == 0 {
		return nil
	}
	return p.host.Access(p.off, size, write)[:size:size]
}
