package defect

import (
	"sync"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

// A pooledBuffer keeps the bytes of each Write in a segment from a pool. Its one reader copies outside
// the lock, so that a long Read does not hold up the writer.
type pooledBuffer struct {
	self     pooledBufferMethods
	capacity int
	pool     sync.Pool // of *bufferSegment

	mu       sync.Mutex // guards the rest
	segments []*bufferSegment
	skip     int // bytes of the first segment that have been read
	size     int
}

type bufferSegment struct{ bytes []byte }

// pooledBufferMethods are those that a defect can replace.
type pooledBufferMethods interface {
	Read(p []byte) (int, error)
}

func describePooledBuffer(replace func(*pooledBuffer) pooledBufferMethods) described {
	return describeBuffer(props.BufferPromises{Concurrent: true, MaxCapacity: 256}, func(capacity int) (props.Buffer, error) {
		b := &pooledBuffer{capacity: capacity}
		b.self, b.pool.New = replace(b), func() any { return &bufferSegment{} }
		return props.Buffer{Write: b.Write, Read: b.self.Read}, nil
	})
}

func (b *pooledBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := min(len(p), b.capacity-b.size)
	if n > 0 {
		s := b.pool.Get().(*bufferSegment)
		s.bytes = append(s.bytes[:0], p[:n]...)
		b.segments, b.size = append(b.segments, s), b.size+n
	}
	if n < len(p) {
		return n, allocators.ErrNoSpace
	}
	return n, nil
}

func (b *pooledBuffer) Read(p []byte) (int, error) {
	bytes, emptied := b.consume(len(p))
	n := copy(p, bytes)
	if emptied != nil {
		b.pool.Put(emptied)
	}
	return n, nil
}

// consume removes up to n bytes from the first segment. It returns the segment too, if they were its last.
func (b *pooledBuffer) consume(n int) (bytes []byte, emptied *bufferSegment) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.size == 0 {
		return nil, nil
	}
	first := b.segments[0]
	bytes = first.bytes[b.skip:min(b.skip+n, len(first.bytes))]
	b.skip, b.size = b.skip+len(bytes), b.size-len(bytes)
	if b.skip < len(first.bytes) {
		return bytes, nil
	}
	b.segments, b.skip = b.segments[1:], 0
	return bytes, first
}
