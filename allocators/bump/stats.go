package bump

import (
	"bytes"
	"fmt"

	"github.com/allocheck/allocheck/allocators"
)

// Stats describes the arena. Capacity is the chunks that it holds now, or its buffer. Used includes
// padding, and the tails of chunks that it has moved on from. The holes are the rest of each top
// chunk, and the spares. Frees and Reallocs are 0.
func (a *Arena) Stats() allocators.Stats {
	used := a.used()
	s := allocators.Stats{
		Used: uint64(used), Peak: uint64(max(a.peak, used)),
		Blocks: a.blocks, Allocs: a.freed + uint64(a.blocks), Refusals: a.refusals,
	}
	a.eachHole(func(hole []byte) {
		s.Holes++
		s.Free += uint64(len(hole))
		s.LargestHole = max(s.LargestHole, uint64(len(hole)))
	})
	s.Capacity = s.Used + s.Free
	return s
}

// Validate reads the holes, and returns ErrCorrupt if one is not zero: something has written to a
// block after it was freed.
func (a *Arena) Validate() error {
	dirty := 0
	a.eachHole(func(hole []byte) { dirty += len(hole) - bytes.Count(hole, []byte{0}) })
	if dirty != 0 {
		return fmt.Errorf("bump: %d free bytes have been written to: %w", dirty, allocators.ErrCorrupt)
	}
	return nil
}

func (a *Arena) used() int {
	n := a.inUse
	if a.buffer != nil {
		n += cap(a.raw.top)
	}
	for p := range a.pools {
		n -= p.room()
	}
	return n
}

func (a *Arena) eachHole(visit func(hole []byte)) {
	for p := range a.pools {
		if p.room() != 0 {
			visit(p.top[len(p.top):cap(p.top)])
		}
		if a.buffer != nil {
			continue // the buffer itself stands for the spares
		}
		for _, spare := range p.chunks[p.open:] {
			visit(spare[:cap(spare)])
		}
	}
}
