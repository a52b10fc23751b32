package defect

import (
	"sync/atomic"

	"github.com/allocheck/allocheck/allocators"
)

// A sharedRing is a ring of bytes for one writer and one reader, with no lock. Each side owns one of two
// positions that only grow.
type sharedRing struct {
	self          sharedRingMethods
	bytes         []byte
	written, read atomic.Uint64
}

// sharedRingMethods are those that a defect can replace.
type sharedRingMethods interface {
	publish(p []byte, at uint64)
	available() uint64
}

func (r *sharedRing) size() uint64 { return uint64(len(r.bytes)) }

func (r *sharedRing) store(p []byte, at uint64) { copy(r.bytes, p[copy(r.bytes[at%r.size():], p):]) }

func (r *sharedRing) publish(p []byte, at uint64) {
	r.store(p, at)
	r.written.Add(uint64(len(p)))
}

func (r *sharedRing) available() uint64 { return r.written.Load() - r.read.Load() }

func (r *sharedRing) Write(p []byte) (int, error) {
	at := r.written.Load()
	n := int(min(uint64(len(p)), r.size()-(at-r.read.Load())))
	if r.self.publish(p[:n], at); n < len(p) {
		return n, allocators.ErrNoSpace
	}
	return n, nil
}

func (r *sharedRing) Read(p []byte) (int, error) {
	n := copy(p[:min(uint64(len(p)), r.self.available())], r.bytes[r.read.Load()%r.size():])
	r.read.Add(uint64(n))
	return n, nil
}
