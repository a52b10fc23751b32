package pool

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bestfit"
	"github.com/allocheck/allocheck/gpu"
)

// A Block is device memory that Alloc has granted. It is a small value, which may be copied and
// compared. The zero Block is empty: Free and Use accept it and do nothing.
type Block struct{ inner bestfit.Block }

// Ptr returns the block's address, a multiple of [gpu.Align].
func (b Block) Ptr() gpu.Ptr { return gpu.Ptr(b.inner.Offset()) }

// Size returns what was asked for, rounded up to [gpu.Align]. All of it may be used.
func (b Block) Size() int { return int(b.inner.Size()) }

func (b Block) end() gpu.Ptr { return b.Ptr().Add(b.Size()) }

// A lease is what the pool knows of a live block.
type lease struct {
	block   Block
	segment *segment
	streams []gpu.Stream // those that may use it, each once
}

var errNilStream = fmt.Errorf("pool: %w: the stream is nil", gpu.ErrInvalid)

// Alloc returns a block that is not cleared, for the work submitted to s from now on. The stream must
// stay open until the block is freed. A size of 0 gives the zero Block.
//
// If no hole fits, the pool grows. If the limit or the device stops that, it gives back its empty
// segments and tries again, which is the only time that Alloc makes the host wait. If it still has
// no room, the error wraps [allocators.ErrNoSpace], and nothing has changed, except that the empty
// segments are gone if it was the device that refused.
func (p *Pool) Alloc(size int, s gpu.Stream) (Block, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.usable(s); err != nil || size == 0 {
		return Block{}, err
	}
	if size < 0 || size > maxSize {
		return Block{}, fmt.Errorf("pool: %w: %d", allocators.ErrSize, size)
	}
	seg, b, err := p.place((uint64(size) + gpu.Align - 1) &^ (gpu.Align - 1))
	if err != nil {
		if errors.Is(err, allocators.ErrNoSpace) {
			p.stats.Refusals++
		}
		return Block{}, err
	}
	if err := p.cross(seg, b, s); err != nil {
		return Block{}, firstOf(err, seg.heap.Free(b.inner))
	}
	l, ok := pop(&p.spareLeases)
	if !ok {
		l = new(lease)
	}
	*l = lease{b, seg, append(l.streams, s)}
	p.leases[b.Ptr()] = l
	p.stats.Allocs++
	p.stats.Used += b.inner.Size()
	p.stats.Peak = max(p.stats.Peak, p.stats.Used)
	return b, nil
}

// Use marks b as used by a further stream, so that its memory is not reused before the work
// submitted to s by the time of Free. The stream must stay open until then.
//
// Use orders nothing itself. Before s touches the block, it must wait for an event recorded on the
// stream that allocated it, since the memory's last owner may not have finished.
func (p *Pool) Use(b Block, s gpu.Stream) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	l, err := p.lookup(b, s)
	if l != nil {
		l.streams = including(l.streams, s)
	}
	return err
}

// Free releases b after the work submitted so far to s, to the stream that allocated it, and to those
// given to Use. It does not make the host wait. After an error from the device the block is still
// live, and s counts as given to Use.
//
// A block that is stale or another pool's gives [allocators.ErrBadBlock].
func (p *Pool) Free(b Block, s gpu.Stream) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	l, err := p.lookup(b, s)
	if l == nil {
		return err
	}
	l.streams = including(l.streams, s)
	if err := p.fence(l.segment, b, l.streams); err != nil {
		return err
	}
	seg := l.segment
	clear(l.streams)
	*l = lease{streams: l.streams[:0]}
	p.spareLeases = append(p.spareLeases, l)
	delete(p.leases, b.Ptr())
	p.stats.Frees++
	p.stats.Used -= b.inner.Size()
	return seg.heap.Free(b.inner)
}

func (p *Pool) usable(s gpu.Stream) error {
	switch {
	case p.closed():
		return errClosed
	case s == nil:
		return errNilStream
	}
	return nil
}

// lookup returns the lease of b, which is nil if there is an error or b is empty.
func (p *Pool) lookup(b Block, s gpu.Stream) (*lease, error) {
	if err := p.usable(s); err != nil || b == (Block{}) {
		return nil, err
	}
	if l := p.leases[b.Ptr()]; l != nil && l.block == b {
		return l, nil
	}
	return nil, fmt.Errorf("pool: %w: %d bytes at %v", allocators.ErrBadBlock, b.Size(), b.Ptr())
}

func including(streams []gpu.Stream, s gpu.Stream) []gpu.Stream {
	if slices.Contains(streams, s) {
		return streams
	}
	return append(streams, s)
}

func pop[T any](stack *[]T) (top T, ok bool) {
	n := len(*stack)
	if n == 0 {
		return top, false
	}
	top, *stack = (*stack)[n-1], (*stack)[:n-1]
	return top, true
}
