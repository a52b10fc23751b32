package bestfit

import "sync/atomic"

// A Block is a stretch of the region that Alloc has granted. It is a small value without pointers,
// which may be copied and compared. The zero Block is no block.
//
// It carries a 64-bit stamp that no other block in the process has had, so a stale one is rejected
// however often its offset has been used again.
type Block struct {
	offset, size uint64
	stamp        uint64 // its record has the same for as long as the block is live
	slot         int    // of its record; the ring's head for an empty block
}

// Offset returns where the block starts, Base included. An empty block says Base.
func (b Block) Offset() uint64 { return b.offset }

// Size returns the room that the block takes: what was asked for, rounded up to the granule.
func (b Block) Size() uint64 { return b.size }

// A stamper gives out numbers above 0 that no other stamper in the process gives, so that one
// comparison tells a live block from a stale or a foreign one. It takes them in batches, which
// keeps the shared counter out of Alloc.
type stamper struct{ next uint64 }

const stampBatch = 1 << 16

var stampsTaken atomic.Uint64

func (s *stamper) stamp() uint64 {
	if s.next%stampBatch == 0 {
		s.next = stampsTaken.Add(stampBatch)
	}
	s.next++
	return s.next
}
